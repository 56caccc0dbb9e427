package app

import "context"

func (p *program) ack(ctx context.Context) error {
	service, err := p.service()
	if err != nil {
		return err
	}
	ack, err := service.Ack(ctx, p.table)
	if err == nil {
		p.printf("%s has its full budget again (attempts forgotten: %d). Its next notification may start a repair.\n", ack.Table, ack.AttemptsForgotten)
	}
	return err
}

func (p *program) hold(ctx context.Context) error {
	service, err := p.service()
	if err != nil {
		return err
	}
	status, err := service.Hold(ctx, p.reason)
	if err == nil {
		p.printf("Repairs are on hold, until pinot-remediator release.\n")
	}
	if status.Repairing > 0 {
		p.printf("Repairs under way (%d) finish their current action, and take no other.\n", status.Repairing)
	}
	return err
}

func (p *program) release(ctx context.Context) error {
	service, err := p.service()
	if err != nil {
		return err
	}
	if _, err = service.Release(ctx); err == nil {
		p.printf("The hold is released. Repairs start again with the next notifications.\n")
	}
	return err
}
