package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"

	"pat/internal/version"
)

// eachFlag visits the flags that the help shows.
func (c Command) eachFlag(visit func(flag *pflag.Flag, spellings []string)) {
	c.Flags.VisitAll(func(flag *pflag.Flag) {
		spellings := []string{"--" + flag.Name}
		if flag.Shorthand != "" {
			spellings = []string{"-" + flag.Shorthand, spellings[0]}
		}
		if !flag.Hidden {
			visit(flag, spellings)
		}
	})
}

// manual is the command's man page.
func (c Command) manual() string {
	escape := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`).Replace
	var page strings.Builder
	fmt.Fprintf(&page, ".TH %s 1 \"\" \"Pat %s\"\n", escape(strings.ToUpper(c.Name)), version.Number)
	fmt.Fprintf(&page, ".SH NAME\n%s \\- %s\n", escape(c.Name), escape(c.Summary))
	fmt.Fprintf(&page, ".SH SYNOPSIS\n.B %s\n[options] %s\n.SH OPTIONS\n", escape(c.Name), escape(c.Operands))
	c.eachFlag(func(flag *pflag.Flag, spellings []string) {
		value, usage := pflag.UnquoteUsage(flag)
		if value != "" && flag.NoOptDefVal != "" {
			value = `[=\fI` + escape(value) + `\fR]`
		} else if value != "" {
			value = ` \fI` + escape(value) + `\fR`
		}
		fmt.Fprintf(&page, ".TP\n\\fB%s\\fR%s\n\\&%s\n", escape(strings.Join(spellings, ", ")), value, escape(usage))
	})
	page.WriteString(".SH EXAMPLES\n")
	for _, example := range c.Examples {
		fmt.Fprintf(&page, ".TP\n\\fB%s\\fR\n\\&%s\n", escape(example.Line), escape(example.Purpose))
	}
	page.WriteString(".SH SEE ALSO\nThe manual: run pat\\-help, or see share/doc/pat under the prefix that Pat is installed in.\n")
	return page.String()
}

// completion is a bash script that completes the command's flags, and file names otherwise.
func (c Command) completion() string {
	var words []string
	c.eachFlag(func(_ *pflag.Flag, spellings []string) { words = append(words, spellings...) })
	return fmt.Sprintf(`_%[2]s() {
    [[ $2 != -* ]] || mapfile -t COMPREPLY < <(compgen -W '%[3]s' -- "$2")
}
complete -o bashdefault -o default -F _%[2]s %[1]s %[2]s
`, c.Name, strings.ReplaceAll(c.Name, "-", "_"), strings.Join(words, " "))
}
