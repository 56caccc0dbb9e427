package tools

import (
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

//go:embed java
var javaFiles embed.FS

// pinotReleases are tried in order. Some Maven mirrors carry only parts of the
// recent releases; 0.11.0 is the first with pause and resume.
var pinotReleases = []string{"1.5.1", "0.11.0"}

var errNotServed = errors.New("the Maven repository does not serve all of it")

// Kafka returns the class path of a Kafka broker.
func Kafka(ctx context.Context) (string, error) {
	return fromMaven(ctx, "kafka", "kafka.pom.xml")
}

// JMXAgent returns the jar of Prometheus's agent for JMX.
func JMXAgent(ctx context.Context) (string, error) {
	classPath, err := fromMaven(ctx, "jmx", "jmx.pom.xml")
	return filepath.Join(filepath.Dir(classPath), "jmx_prometheus_javaagent-0.20.0.jar"), err
}

// Pinot returns a class path with Pinot, our launcher and our faulty decoder on it.
// PINOT_CLASSPATH names a Pinot that is already there; PINOT_VERSION picks a release to fetch.
func Pinot(ctx context.Context) (string, error) {
	classPath, err := pinotJars(ctx)
	if err != nil {
		return "", err
	}
	own, err := compileHelpers(ctx, classPath)
	return own + string(os.PathListSeparator) + classPath, err
}

func pinotJars(ctx context.Context) (string, error) {
	if classPath := os.Getenv("PINOT_CLASSPATH"); classPath != "" {
		return classPath, nil
	}
	if version := os.Getenv("PINOT_VERSION"); version != "" {
		return pinotRelease(ctx, version)
	}
	var failures []error
	for _, version := range pinotReleases {
		classPath, err := pinotRelease(ctx, version)
		if !errors.Is(err, errNotServed) {
			return classPath, err
		}
		fmt.Fprintln(os.Stderr, err)
		failures = append(failures, err)
	}
	return "", errors.Join(failures...)
}

// pinotRelease remembers a release that the repository lacks, so that each run does not ask again.
func pinotRelease(ctx context.Context, version string) (string, error) {
	root, err := cacheDir()
	if err != nil {
		return "", err
	}
	name := "pinot-" + version
	refusal := filepath.Join(root, name+".not-served")
	if !exists(refusal) {
		classPath, err := fromMaven(ctx, name, "pinot.pom.xml", mavenArguments(version)...)
		if err == nil || !strings.Contains(err.Error(), "Could not find artifact") && !strings.Contains(err.Error(), "was not found in") {
			return classPath, err
		}
		if err := os.WriteFile(refusal, []byte(err.Error()), 0o644); err != nil {
			return "", err
		}
	}
	return "", fmt.Errorf("no Pinot %s: %w (Maven's words are in %s; delete that file to ask again)", version, errNotServed, refusal)
}

// mavenArguments picks the plugins of a release.
func mavenArguments(pinotVersion string) []string {
	var major, minor int
	_, err := fmt.Sscanf(pinotVersion, "%d.%d", &major, &minor)
	before := func(minorOf1 int) bool { return err == nil && (major == 0 || (major == 1 && minor < minorOf1)) }
	version := "-Dpinot.version=" + pinotVersion
	switch {
	case before(3):
		return []string{version, "-Dkafka.plugin=pinot-kafka-2.0"}
	case before(5):
		return []string{version, "-Dkafka.plugin=pinot-kafka-3.0"}
	}
	return []string{version, "-Dkafka.plugin=pinot-kafka-3.0", "-Pkinesis,minion,avro"}
}

func fromMaven(ctx context.Context, name, pom string, properties ...string) (string, error) {
	text, err := javaFiles.ReadFile("java/" + pom)
	if err != nil {
		return "", err
	}
	dir, err := cached(name+"-"+digest(text), func(dir string) error {
		if err := Require("mvn"); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, "pom.xml"), text, 0o644); err != nil {
			return err
		}
		args := []string{"mvn", "-B", "-q", "dependency:copy-dependencies", "-DincludeScope=runtime", "-DoutputDirectory=lib"}
		return run(ctx, dir, nil, append(args, properties...)...)
	})
	return filepath.Join(dir, "lib", "*"), err
}

func compileHelpers(ctx context.Context, classPath string) (string, error) {
	sources := []string{"Launcher.java", "FaultyDecoder.java", "PrefixedDecoder.java", "SlowBuilds.java"}
	key := []byte(classPath)
	for _, name := range append([]string{"log4j2.properties"}, sources...) {
		text, err := javaFiles.ReadFile("java/" + name)
		if err != nil {
			return "", err
		}
		key = append(key, text...)
	}
	return cached("launcher-"+digest(key), func(dir string) error {
		files, err := fs.Sub(javaFiles, "java")
		if err != nil {
			return err
		}
		if err := os.CopyFS(dir, files); err != nil {
			return err
		}
		return run(ctx, dir, nil, append([]string{"javac", "-proc:none", "-cp", classPath, "-d", "."}, sources...)...)
	})
}

func digest(data []byte) string {
	return fmt.Sprintf("%.4x", sha256.Sum256(data))
}
