package table

import (
	"go/ast"
	"go/parser"
	"go/token"
	"strconv"
	"strings"
)

// formula computes a number from a PE's. As in C, 0 is false.
type formula func(pe int) int

func (s *Spec) setFilter(_ string, value word) error {
	files := token.NewFileSet()
	tree, err := parser.ParseExprFrom(files, "", value.text, 0)
	bad := ast.Node(nil)
	if err == nil {
		s.filter = compile(tree, &bad)
	}
	if bad != nil {
		value = value.part(files.Position(bad.Pos()).Offset, files.Position(bad.End()).Offset)
	}
	// Go's parser would pass over a comment.
	if err != nil || bad != nil || strings.Contains(value.text, "//") || strings.Contains(value.text, "/*") {
		return value.errorf("cannot read %q; write a condition of pe, whole numbers and "+
			"+ - * / %% == != < <= > >= && || ! ( )", value.text)
	}
	return nil
}

// compile stores in bad a part that it does not know.
func compile(tree ast.Expr, bad *ast.Node) formula {
	switch node := tree.(type) {
	case *ast.ParenExpr:
		return compile(node.X, bad)
	case *ast.Ident:
		if node.Name == "pe" || node.Name == "PE" {
			return func(pe int) int { return pe }
		}
	case *ast.BasicLit:
		if number, err := strconv.Atoi(node.Value); err == nil {
			return func(int) int { return number }
		}
	case *ast.UnaryExpr:
		if operand := compile(node.X, bad); node.Op == token.NOT {
			return func(pe int) int { return truth(operand(pe) == 0) }
		}
	case *ast.BinaryExpr:
		if left, right, operate := compile(node.X, bad), compile(node.Y, bad), operators[node.Op]; operate != nil {
			return func(pe int) int { return operate(left(pe), right(pe)) }
		}
	}
	*bad = tree
	return nil
}

var operators = map[token.Token]func(a, b int) int{
	token.ADD:  func(a, b int) int { return a + b },
	token.SUB:  func(a, b int) int { return a - b },
	token.MUL:  func(a, b int) int { return a * b },
	token.QUO:  func(a, b int) int { return truth(b != 0) * a / (b + truth(b == 0)) }, // by 0 gives 0
	token.REM:  func(a, b int) int { return a % (b + truth(b == 0)) },
	token.EQL:  func(a, b int) int { return truth(a == b) },
	token.NEQ:  func(a, b int) int { return truth(a != b) },
	token.LSS:  func(a, b int) int { return truth(a < b) },
	token.LEQ:  func(a, b int) int { return truth(a <= b) },
	token.GTR:  func(a, b int) int { return truth(a > b) },
	token.GEQ:  func(a, b int) int { return truth(a >= b) },
	token.LAND: func(a, b int) int { return truth(a != 0 && b != 0) },
	token.LOR:  func(a, b int) int { return truth(a != 0 || b != 0) },
}

func truth(holds bool) int {
	if holds {
		return 1
	}
	return 0
}
