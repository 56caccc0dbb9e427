package cli

import (
	"slices"
	"strings"
	"text/template"

	"github.com/alecthomas/kingpin/v2"

	"github.com/pinot-guard/pinot-guard/internal/suggest"
)

// Kingpin's own template has a command's flags last, after all of the program's.
const commandUsage = `{{with .Context.SelectedCommand -}}
usage: {{$.App.Name}} {{.}}{{template "FormatUsage" .}}
{{with .Args -}}
Args:
{{.|ArgsToTwoColumns|FormatTwoColumns}}
{{end -}}
{{with .Flags -}}
Flags:
{{.|FlagsToTwoColumns|FormatTwoColumns}}
{{end -}}
{{if .Commands -}}
Subcommands:
{{template "FormatCommands" .}}
{{end -}}
Flags of the program:
{{SharedFlags . $.App.Flags|FlagsToTwoColumns|FormatTwoColumns}}
{{if IsAbridged .}}{{$.App.Name}} --help lists the others.
{{end -}}
{{else -}}
`

func (a *App) setUpHelp() {
	definitions, programUsage, _ := strings.Cut(kingpin.DefaultUsageTemplate, "{{if .Context.SelectedCommand -}}\nusage:")
	a.UsageTemplate(definitions + commandUsage + "{{if .Context.SelectedCommand -}}\nusage:" + programUsage + "{{end -}}")
	a.flagsInHelp = map[string][]string{}
	a.UsageFuncs(template.FuncMap{
		"IsAbridged": func(command *kingpin.CmdModel) bool { return a.flagsInHelp[command.FullCommand] != nil },
		"SharedFlags": func(command *kingpin.CmdModel, all []*kingpin.FlagModel) []*kingpin.FlagModel {
			wanted := a.flagsInHelp[command.FullCommand]
			if wanted == nil {
				return all
			}
			return slices.DeleteFunc(slices.Clone(all), func(f *kingpin.FlagModel) bool { return !slices.Contains(wanted, f.Name) })
		},
	})
}

// AbridgeHelp has the help of a command list only these of the program's flags.
func (a *App) AbridgeHelp(command string, flags ...string) { a.flagsInHelp[command] = flags }

// mistypedCommand returns what to say if kingpin has failed at a word that stands where a command should.
func (a *App) mistypedCommand(args []string) (text string, isMistyped bool) {
	parsed, _ := a.ParseContext(args) // it fails as Parse did, and shows how far that got
	if parsed == nil || parsed.Peek().Type != kingpin.TokenArg {
		return "", false
	}
	word := parsed.Peek().Value
	choices := a.Model().Commands
	if selected := parsed.SelectedCommand; selected != nil && !selected.Model().Default {
		choices = selected.Model().Commands
	}
	var names []string
	for _, command := range choices {
		names = append(names, command.Name)
	}
	if len(names) == 0 || slices.Contains(names, word) {
		return "", false
	}
	return "there is no command " + word + suggest.DidYouMean(word, names) + " (try --help)", true
}
