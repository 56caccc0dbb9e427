package stack

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

const stubbornDecoder = "StubbornDecoder"

//go:embed StubbornDecoder.java
var stubbornSource string

// compileStubbornDecoder puts it on Pinot's class path.
func (c *Cluster) compileStubbornDecoder(ctx context.Context) error {
	source, err := c.write(filepath.Join("classes", stubbornDecoder+".java"), stubbornSource)
	if err != nil {
		return err
	}
	out, err := exec.CommandContext(ctx, "javac", "-proc:none", "-cp", c.classPath, source).CombinedOutput()
	if err != nil {
		return fmt.Errorf("compile %s: %w\n%s", source, err, out)
	}
	c.classPath += string(os.PathListSeparator) + filepath.Dir(source)
	return nil
}

// HangForGood catches one consumer thread of a Stubborn table that is being fed. Only the end of the server's process frees it.
func (t *Table) HangForGood(ctx context.Context, server *Server) error {
	fault := filepath.Join(server.dir, "faults", t.Name+".hang-for-good")
	if err := os.WriteFile(fault, nil, 0o644); err != nil {
		return err
	}
	return Await(ctx, time.Minute, func() error {
		if _, err := os.Stat(fault); !os.IsNotExist(err) {
			return fmt.Errorf("no consumer of %s on %s has been caught", t.Name, server.Instance)
		}
		return nil
	})
}
