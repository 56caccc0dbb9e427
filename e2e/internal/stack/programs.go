package stack

import (
	"context"
	"os"

	"github.com/pinot-guard/pinot-guard/e2e/internal/tools"
)

// Programs are processes that work in one temporary folder, for the harnesses of other packages.
type Programs struct{ group }

// NewPrograms makes the folder. The caller calls Stop.
func NewPrograms() (*Programs, error) {
	dir, err := os.MkdirTemp("", "pinot-guard-")
	return &Programs{group{dir: dir}}, err
}

// Dir is the folder with the processes' logs and data.
func (p *Programs) Dir() string { return p.dir }

// Start starts a program that package tools can find, and waits until ready succeeds.
func (p *Programs) Start(ctx context.Context, name string, args []string, ready func() error) error {
	path, err := tools.Program(ctx, name)
	if err != nil {
		return err
	}
	process, err := p.start(name, nil, append([]string{path}, args...)...)
	if err != nil {
		return err
	}
	return process.await(ctx, ready)
}

// Stop ends every process and removes the folder.
func (p *Programs) Stop() {
	p.kill()
	_ = os.RemoveAll(p.dir)
}

// FreeAddress returns a loopback address with a port that nothing listens on.
func FreeAddress() string { return address(freePort()) }
