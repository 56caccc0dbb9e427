package config

import (
	"cmp"
	"errors"
)

// Owners give tables the labels team and tier.
type Owners []OwnerRule

// An OwnerRule applies to the tables whose name and whose server tenant both match.
type OwnerRule struct {
	Match  Tables `yaml:"match"`
	Tenant Tables `yaml:"tenant"`
	Owner  `yaml:",inline"`
	// TeamFromTenant takes the tenant's name for the team's.
	TeamFromTenant bool `yaml:"team_from_tenant"`

	line int
}

// An Owner says whose a table is, and how much it matters.
type Owner struct {
	Team string `yaml:"team"`
	Tier string `yaml:"tier"`
}

// For takes each label from the first rule that matches and sets it.
func (o Owners) For(table, tenant string) (owner Owner) {
	for _, rule := range o {
		if !rule.Match.Match(table) || !rule.Tenant.Match(tenant) {
			continue
		}
		if rule.TeamFromTenant {
			rule.Team = tenant
		}
		owner.Team = cmp.Or(owner.Team, rule.Team)
		owner.Tier = cmp.Or(owner.Tier, rule.Tier)
	}
	return owner
}

// checkOrder refuses a rule whose labels all come from earlier ones.
func (o Owners) checkOrder() error {
	for i, rule := range o {
		givesTeam := rule.setsTeam()
		givesTier := rule.Tier != ""
		for _, earlier := range o[:i] {
			if !earlier.Match.coversAll(rule.Match) || !earlier.Tenant.coversAll(rule.Tenant) {
				continue
			}
			givesTeam = givesTeam && !earlier.setsTeam()
			givesTier = givesTier && earlier.Tier == ""
			if !givesTeam && !givesTier {
				return shadowed("owners", rule.line, rule.Match, listedRule{earlier.Match, earlier.line})
			}
		}
	}
	return nil
}

func (r *OwnerRule) setsTeam() bool { return r.Team != "" || r.TeamFromTenant }

func (r *OwnerRule) validate() error {
	switch {
	case r.TeamFromTenant && r.Team != "":
		return errors.New("takes team or team_from_tenant, not both")
	case !r.TeamFromTenant && r.Owner == Owner{}:
		return errors.New("needs team, tier or team_from_tenant")
	}
	return nil
}
