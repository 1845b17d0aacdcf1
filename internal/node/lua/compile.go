package lua

import (
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	vm "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"
	"github.com/yuin/gopher-lua/parse"
)

// DigestLength is the length of what Digest returns.
const DigestLength = 2 * sha1.Size

const (
	maxSource = 16 << 20
	// maxTokens bounds the parser's memory, which is some hundred bytes for each.
	maxTokens = 250_000
)

// Digest returns the name under which a script is cached.
func Digest(source []byte) string {
	sum := sha1.Sum(source)
	return hex.EncodeToString(sum[:])
}

// Compile compiles a script for EVAL.
func (e *Engine) Compile(source []byte) (*Script, error) {
	flags, body, err := readScriptHeader(string(source))
	if err != nil {
		return nil, err
	}
	function, err := e.compile(body, "user_script")
	if err != nil {
		return nil, Error("ERR Error compiling script (new function): " + err.Error())
	}
	return &Script{Name: Digest(source), Flags: flags, body: function}, nil
}

func (e *Engine) compile(source, name string) (*vm.LFunction, error) {
	if len(source) > maxSource || len(source) > maxTokens && countTokens(source) > maxTokens {
		return nil, fmt.Errorf("%s: longer than the limit of %d bytes or %d tokens", name, maxSource, maxTokens)
	}
	prototype, err := e.translate(source, name)
	if problem, ok := errors.AsType[*parse.Error](err); ok {
		if problem.Pos.Line == parse.EOF {
			problem.Pos.Line, problem.Token = strings.Count(source, "\n")+1, "<eof>"
		}
		return nil, fmt.Errorf("%s:%d: %s near '%.80s'", name, problem.Pos.Line, problem.Message, problem.Token)
	}
	if problem, ok := errors.AsType[*vm.CompileError](err); ok {
		return nil, fmt.Errorf("%s:%d: %s", name, problem.Line, problem.Message)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return e.root.NewFunctionFromProto(prototype), nil
}

func (e *Engine) translate(source, name string) (_ *vm.FunctionProto, err error) {
	defer func() {
		switch thrown := recover().(type) {
		case nil:
		case error:
			err = thrown
		default:
			err = fmt.Errorf("cannot be compiled: %v", thrown)
		}
	}()
	statements, err := parse.Parse(strings.NewReader(source), name)
	if err != nil {
		return nil, err
	}
	body := &ast.FunctionExpr{ParList: &ast.ParList{HasVargs: true}, Stmts: statements}
	body.SetLastLine(strings.Count(source, "\n") + 1)
	whole := chunk{name: name, globals: e.globals, operators: e.operators}
	return whole.generate(nil, body).proto, nil
}

// countTokens stops at an error, or once it is past the limit.
func countTokens(source string) (count int) {
	scanner, lexer := parse.NewScanner(strings.NewReader(source), ""), new(parse.Lexer)
	for ; count <= maxTokens; count++ {
		if token, err := scanner.Scan(lexer); err != nil || token.Type == parse.EOF {
			break
		}
	}
	return count
}
