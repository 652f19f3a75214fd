package names

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	// numba mangles as C++ does, and tags each name with a version and its options. Two wrappers lead to the function.
	numbaName   = regexp.MustCompile(`^(?:cfunc\.)?_ZN(?:7cpython)?(\d\w*?)B\d+v\d+B\d+`)
	numbaLength = regexp.MustCompile(`^\d{1,4}`)
	numbaLocal  = regexp.MustCompile(`^_3c(\w+)_3e$`)
	// The body of a parallel loop is named after an address, which differs from rank to rank.
	numbaLoop = regexp.MustCompile(`^(__gufunc__\.)?.*__numba_parfor_gufunc_0x`)
)

// Generated returns the name for people of code that was made at run time. isShared says that several symbols,
// of which one calls the other, go by that name.
func Generated(symbol string) (name string, isShared bool) {
	if numbaLoop.MatchString(symbol) {
		return "parallel loop (numba)", true
	}
	if scopes := numbaScopes(strings.TrimPrefix(strings.TrimPrefix(symbol, "__gufunc__."), "__ufunc__.")); scopes != nil {
		return strings.TrimPrefix(strings.Join(scopes, "."), "__main__.") + " (numba)", true
	}
	if IsMangled(symbol) {
		return Display(Parse(symbol).Base), false
	}
	return symbol, false
}

func numbaScopes(symbol string) (scopes []string) {
	match := numbaName.FindStringSubmatch(symbol)
	if match == nil {
		return nil
	}
	for rest := match[1]; rest != ""; {
		digits := numbaLength.FindString(rest)
		length, _ := strconv.Atoi(digits) // none gives 0
		if rest = rest[len(digits):]; length == 0 || length > len(rest) {
			return nil
		}
		scopes, rest = append(scopes, numbaLocal.ReplaceAllString(rest[:length], "<$1>")), rest[length:]
	}
	return scopes
}
