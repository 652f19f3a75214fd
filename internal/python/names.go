// A code object does not say which module it belongs to, and before 3.11 not which class. Its file tells both.

package python

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"pat/internal/text"
)

// Namer looks at each file once. The zero value is ready, and it is safe for concurrent use.
type Namer struct {
	lock    sync.Mutex
	modules map[string]string
	scopes  map[string][]scope
}

// Names returns the module's, such as "numpy.linalg", and the qualified one, such as "Grid.relax".
func (n *Namer) Names(c *Code) (module, qualified string) {
	n.lock.Lock()
	defer n.lock.Unlock()
	if n.modules == nil {
		n.modules, n.scopes = map[string]string{}, map[string][]scope{}
	}
	if n.modules[c.File] == "" {
		n.modules[c.File] = moduleOf(c)
	}
	module, qualified = n.modules[c.File], cmp.Or(c.Name, "(no name)")
	if c.Minor >= 11 || c.Name == "<module>" || !strings.HasSuffix(c.File, ".py") {
		return module, qualified
	}
	scopes, isRead := n.scopes[c.File]
	if !isRead {
		if info, err := os.Stat(c.File); err == nil && info.Mode().IsRegular() {
			lines, _ := text.Read(c.File) // without them the name stays plain
			scopes = scopesOf(lines)
		}
		n.scopes[c.File] = scopes
	}
	return module, qualify(c, scopes)
}

var (
	// searched fits the start of a path, up to the last folder that Python looks for modules in.
	searched = regexp.MustCompile(`^.*/((site|dist)-packages|lib(64)?/python3\.\d+t?|[^/]*\.(zip|egg|whl|pyz))/`)
	standard = regexp.MustCompile(`/lib(64)?/python3\.\d+t?/$`)
)

// IsStandard tells a file of the standard library.
func IsStandard(file string) bool {
	return strings.HasPrefix(file, "<frozen ") || standard.MatchString(searched.FindString(file))
}

func moduleOf(c *Code) string {
	if name, isFrozen := strings.CutPrefix(c.File, "<frozen "); isFrozen {
		return strings.TrimSuffix(name, ">")
	}
	if !IsFile(c.File) {
		return cmp.Or(c.File, "(no file)")
	}
	root := searched.FindString(c.File)
	if root == "" {
		root = filepath.Dir(c.File)
		for root != filepath.Dir(root) && isPackage(root) {
			root = filepath.Dir(root)
		}
	}
	path := strings.TrimPrefix(strings.TrimPrefix(c.File, root), "/")
	return strings.ReplaceAll(strings.TrimSuffix(strings.TrimSuffix(path, ".py"), "/__init__"), "/", ".")
}

func isPackage(folder string) bool {
	_, err := os.Stat(filepath.Join(folder, "__init__.py"))
	return err == nil
}
