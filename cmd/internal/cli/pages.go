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

// describe gives what follows a flag's name, such as " file" or "[=mode]", and its meaning.
func describe(flag *pflag.Flag) (value, meaning string) {
	switch value, meaning = pflag.UnquoteUsage(flag); {
	case value == "":
		return "", meaning
	case flag.NoOptDefVal != "":
		return "[=" + value + "]", meaning
	}
	return " " + value, meaning
}

// topic is the word for the command's page in pat-help.
func (c Command) topic() string { return strings.TrimPrefix(c.Name, "pat-") }

// help is what --help prints.
func (c Command) help() string {
	// pflag would write [=true|false] after every switch. So it lays out stand-ins, whose empty back quotes name no value.
	shown := pflag.NewFlagSet("", pflag.ContinueOnError)
	shown.SortFlags = false
	c.eachFlag(func(flag *pflag.Flag, _ []string) {
		value, meaning := describe(flag)
		shown.StringP(flag.Name+value, flag.Shorthand, "", "``"+meaning)
	})
	var page strings.Builder
	fmt.Fprintf(&page, "Usage: %s [options] %s\n\n%s\n\nOptions:\n%s", c.Name, c.Operands, c.Summary, shown.FlagUsagesWrapped(100))
	if len(c.Variables) > 0 {
		page.WriteString("\nEnvironment:\n")
	}
	for _, variable := range c.Variables {
		fmt.Fprintf(&page, "  %-22s %s\n", variable.Name, variable.Meaning)
	}
	page.WriteString("\nExamples:\n")
	for _, example := range c.Examples {
		fmt.Fprintf(&page, "  %s\n      %s\n", example.Line, example.Purpose)
	}
	fmt.Fprintf(&page, "\nFor the manual: pat-help %s\n", c.topic())
	return page.String()
}

// manual is the command's man page.
func (c Command) manual() string {
	escape := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`).Replace
	var page strings.Builder
	fmt.Fprintf(&page, ".TH %s 1 \"\" \"Pat %s\"\n", escape(strings.ToUpper(c.Name)), version.Number)
	fmt.Fprintf(&page, ".SH NAME\n%s \\- %s\n", escape(c.Name), escape(c.Summary))
	fmt.Fprintf(&page, ".SH SYNOPSIS\n.B %s\n[options] %s\n.SH OPTIONS\n", escape(c.Name), escape(c.Operands))
	entry := func(term, value, meaning string) {
		fmt.Fprintf(&page, ".TP\n\\fB%s\\fI%s\\fR\n\\&%s\n", escape(term), escape(value), escape(meaning))
	}
	c.eachFlag(func(flag *pflag.Flag, spellings []string) {
		value, meaning := describe(flag)
		entry(strings.Join(spellings, ", "), value, meaning)
	})
	if len(c.Variables) > 0 {
		page.WriteString(".SH ENVIRONMENT\n")
	}
	for _, variable := range c.Variables {
		entry(variable.Name, "", variable.Meaning)
	}
	page.WriteString(".SH EXAMPLES\n")
	for _, example := range c.Examples {
		entry(example.Line, "", example.Purpose)
	}
	fmt.Fprintf(&page, ".SH SEE ALSO\nThe manual: run pat\\-help %s, or see share/doc/pat where Pat is installed.\n", c.topic())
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
