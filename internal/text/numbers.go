package text

import (
	"strconv"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

var printer = message.NewPrinter(language.English)

// Number puts commas between the thousands.
func Number(value float64, decimals int) string {
	return printer.Sprintf("%."+strconv.Itoa(decimals)+"f", value)
}

// Counted gives a count with its noun: "1 PE", "1,024 PEs", "2 processes".
func Counted(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	if strings.HasSuffix(noun, "s") {
		noun += "e"
	}
	return Number(float64(count), 0) + " " + noun + "s"
}
