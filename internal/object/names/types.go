package names

import "strings"

// Type returns the name for people of a C++ type, given as typeid names it, or "" if it is none.
func Type(mangled string) string {
	if name, isType := strings.CutPrefix(cxx("_ZTS"+mangled), "typeinfo name for "); isType {
		return name
	}
	return ""
}
