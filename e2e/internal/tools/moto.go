package tools

import (
	"context"
	"path/filepath"
)

const motoRelease = "moto[server]==5.2.7"

// Moto returns the environment in which python3 finds moto, which stands in for Kinesis.
func Moto(ctx context.Context) (env []string, err error) {
	if err := Require("python3"); err != nil {
		return nil, err
	}
	dir, err := cached("moto-"+digest([]byte(motoRelease)), func(dir string) error {
		return run(ctx, dir, nil, "python3", "-m", "pip", "install", "--quiet", "--target=lib", motoRelease)
	})
	return []string{"PYTHONPATH=" + filepath.Join(dir, "lib")}, err
}
