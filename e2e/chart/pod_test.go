//go:build e2e

package chart

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// A pod is stored in the API server. These tests do the kubelet's work for it.
type pod struct {
	namespace
	corev1.Pod
}

// createPod makes the pod of a Deployment or a StatefulSet, as its controller would.
// The API server then admits it, and adds the service account's token if the pod is to have one.
func (n namespace) createPod(workload string) pod {
	n.t.Helper()
	var owner struct {
		Spec struct {
			Template             corev1.PodTemplateSpec
			VolumeClaimTemplates []corev1.PersistentVolumeClaim
		}
	}
	n.get(workload, &owner)
	object := corev1.Pod{ObjectMeta: owner.Spec.Template.ObjectMeta, Spec: owner.Spec.Template.Spec}
	object.APIVersion = "v1"
	object.Kind = "Pod"
	object.GenerateName = filepath.Base(workload) + "-"
	for _, claim := range owner.Spec.VolumeClaimTemplates {
		source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}}
		object.Spec.Volumes = append(object.Spec.Volumes, corev1.Volume{Name: claim.Name, VolumeSource: source})
	}
	text, err := json.Marshal(object)
	must(n.t, err)
	p := pod{namespace: n}
	created := n.kubectl("create", "--output=json", "--filename="+writeTemp(n.t, string(text)))
	must(n.t, json.Unmarshal([]byte(created), &p.Pod))
	return p
}

func (p pod) container(name string) corev1.Container {
	for _, container := range p.Spec.Containers {
		if container.Name == name {
			return container
		}
	}
	p.t.Fatalf("the pod %s has no container %s", p.Name, name)
	return corev1.Container{}
}

func (p pod) environment(container corev1.Container) map[string]string {
	address, err := url.Parse(api.URL)
	must(p.t, err)
	variables := map[string]string{"KUBERNETES_SERVICE_HOST": address.Hostname(), "KUBERNETES_SERVICE_PORT": address.Port()}
	for _, source := range container.EnvFrom {
		var values map[string]string
		switch {
		case source.ConfigMapRef != nil:
			values = p.configMap(source.ConfigMapRef.Name)
		case isTrue(source.SecretRef.Optional) && !strings.Contains(p.names("secrets"), "/"+source.SecretRef.Name+"\n"):
			continue
		default:
			values = p.secret(source.SecretRef.Name)
		}
		for name, value := range values {
			variables[name] = value
		}
	}
	return variables
}

func isTrue(flag *bool) bool { return flag != nil && *flag }

// expand replaces $(NAME) and $$ in an argument, as Kubernetes does.
func expand(argument string, variables map[string]string) string {
	return regexp.MustCompile(`\$\$|\$\(\w+\)`).ReplaceAllStringFunc(argument, func(reference string) string {
		if reference == "$$" {
			return "$"
		}
		if value, ok := variables[strings.Trim(reference, "$()")]; ok {
			return value
		}
		return reference
	})
}

// mount writes the container's volumes under root, and returns the folders that may be written to.
func (p pod) mount(container corev1.Container, root string) (writable []string) {
	volumes := map[string]corev1.Volume{}
	for _, volume := range p.Spec.Volumes {
		volumes[volume.Name] = volume
	}
	for _, mount := range container.VolumeMounts {
		dir := filepath.Join(root, mount.MountPath)
		must(p.t, os.MkdirAll(dir, 0o755))
		switch volume := volumes[mount.Name]; {
		case volume.ConfigMap != nil:
			p.write(dir, p.configMap(volume.ConfigMap.Name))
		case volume.Projected != nil:
			for _, source := range volume.Projected.Sources {
				p.write(dir, p.projected(source))
			}
		case volume.PersistentVolumeClaim != nil && !mount.ReadOnly:
			writable = append(writable, dir)
		default:
			p.t.Fatalf("these tests cannot mount the volume %s", mount.Name)
		}
	}
	return writable
}

func (p pod) projected(source corev1.VolumeProjection) map[string]string {
	switch {
	case source.Secret != nil:
		return p.secret(source.Secret.Name)
	case source.ConfigMap != nil:
		return p.configMap(source.ConfigMap.Name)
	case source.ServiceAccountToken != nil:
		token := p.kubectl("create", "token", p.Spec.ServiceAccountName, "--bound-object-kind=Pod", "--bound-object-name="+p.Name)
		return map[string]string{source.ServiceAccountToken.Path: strings.TrimSpace(token)}
	default:
		return map[string]string{"namespace": p.name} // the downward API, beside the token
	}
}

func (p pod) write(dir string, files map[string]string) {
	for name, text := range files {
		must(p.t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o444))
	}
}

func (n namespace) configMap(name string) map[string]string {
	var object corev1.ConfigMap
	n.get("configmap/"+name, &object)
	return object.Data
}

func (n namespace) secret(name string) map[string]string {
	var object corev1.Secret
	n.get("secret/"+name, &object)
	values := map[string]string{}
	for key, value := range object.Data {
		values[key] = string(value)
	}
	return values
}
