package stack

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// adminLogin is admin:admin-password. The harness and the servers always send it, whether or not Pinot asks.
const adminLogin = "Basic YWRtaW46YWRtaW4tcGFzc3dvcmQ="

// logins has the settings that turn Basic auth on. Each user's password is its name and "-password".
var logins = map[string]string{
	"controller": `
controller.admin.access.control.factory.class=org.apache.pinot.controller.api.access.BasicAuthAccessControlFactory
controller.admin.access.control.principals=admin,reader,repairer
controller.admin.access.control.principals.admin.password=admin-password
controller.admin.access.control.principals.reader.password=reader-password
controller.admin.access.control.principals.reader.permissions=READ
controller.admin.access.control.principals.repairer.password=repairer-password
controller.admin.access.control.principals.repairer.permissions=READ,UPDATE`,
	"broker": `
pinot.broker.access.control.class=org.apache.pinot.broker.broker.BasicAuthAccessControlFactory
pinot.broker.access.control.principals=admin,counter
pinot.broker.access.control.principals.admin.password=admin-password
pinot.broker.access.control.principals.counter.password=counter-password`,
}

// RequireLogins restarts the controller and the broker with Basic auth on, or off again.
func (c *Cluster) RequireLogins(ctx context.Context, on bool) error {
	for _, p := range []*Process{c.Controller, c.Broker} {
		file := filepath.Join(c.dir, p.name+".properties")
		text, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		login := logins[p.name]
		if !c.AtLeast(1, 5) { // these take any POST to a table for a creation
			login = strings.Replace(login, "READ,UPDATE", "READ,UPDATE,CREATE", 1)
		}
		settings := strings.TrimSuffix(string(text), login)
		if on {
			settings += login
		}
		p.Stop(syscall.SIGTERM)
		if err := errors.Join(os.WriteFile(file, []byte(settings), 0o644), p.Start()); err != nil {
			return err
		}
	}
	return errors.Join(c.AwaitController(ctx), c.AwaitReady(ctx))
}
