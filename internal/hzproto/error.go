package hzproto

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Code says which exception a client is to raise.
type Code int32

// The codes that either side acts on.
const (
	CodeAuthentication     Code = 3
	CodeCacheMissing       Code = 6
	CodeCallerNotMember    Code = 8
	CodeClassCast          Code = 10
	CodeClassNotFound      Code = 11
	CodeDestroyed          Code = 14
	CodeHazelcast          Code = 18
	CodeNotActive          Code = 19
	CodeSerialization      Code = 21
	CodeIO                 Code = 22
	CodeIllegalArgument    Code = 23
	CodeIllegalState       Code = 27
	CodeIndexOutOfBounds   Code = 29
	CodeMemberLeft         Code = 33
	CodeOperationTimeout   Code = 38
	CodePartitionMigrating Code = 39
	CodeQuery              Code = 40
	CodeResultTooLarge     Code = 41
	CodeRetryable          Code = 46
	CodeRetryableIO        Code = 47
	CodeStaleSequence      Code = 51
	CodeTargetDisconnected Code = 52
	CodeTargetNotMember    Code = 53
	CodeUnsupported        Code = 61
	CodeWrongTarget        Code = 62
	CodeAccessControl      Code = 64
	CodeCannotReplicate    Code = 90
)

// AlwaysRetried reports whether clients repeat any request that fails with the code, retryable or not.
func (c Code) AlwaysRetried() bool {
	return slices.Contains([]Code{
		CodeCallerNotMember, CodeNotActive, CodeIO, CodeMemberLeft, CodePartitionMigrating,
		CodeRetryable, CodeRetryableIO, CodeTargetNotMember, CodeWrongTarget, CodeCannotReplicate,
	}, c)
}

// An Error is a server's answer to a request that failed.
type Error struct {
	Code    Code
	Class   string // Java's; clients use it only for a code that they do not know
	Message string
	Cause   *Error
}

// Errorf returns an error with no class and no cause.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Error leaves out the causes that the text has already mentioned.
func (e *Error) Error() string {
	var text string
	for ; e != nil; e = e.Cause {
		class := e.Class[strings.LastIndexByte(e.Class, '.')+1:]
		for _, part := range []string{class, e.Message} {
			if !strings.Contains(text, part) {
				text += ": " + part
			}
		}
	}
	return strings.TrimPrefix(text, ": ")
}

// CodeOf returns the code of the [*Error] that err wraps, or 0.
func CodeOf(err error) Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return 0
}

type exception struct {
	Code    Code
	Class   string
	Message string `hz:"nullable"`
	Stack   []struct {
		Class, Method string
		File          string `hz:"nullable"`
		Line          int32
	}
}

// exceptions is the error message, in which each is caused by the next.
var exceptions = newBody[[]exception](0, "error", responseHead)

// AppendError appends the message that fails a request.
func AppendError(dst []byte, correlation int64, e *Error) []byte {
	var chain []exception
	for ; e != nil; e = e.Cause {
		chain = append(chain, exception{Code: e.Code, Class: e.Class, Message: e.Message})
	}
	return exceptions.append(dst, 0, correlation, 0, &chain)
}

// Err returns nil unless the message is an error. That is an [*Error], if it can be read.
func (m Message) Err() error {
	if m.Type() != 0 {
		return nil
	}
	var chain []exception
	if err := exceptions.read(m, &chain); err != nil {
		return err
	}
	if len(chain) == 0 {
		return malformed("an error names no exception")
	}
	var e *Error
	for _, x := range slices.Backward(chain[:min(len(chain), MaxDepth)]) {
		e = &Error{x.Code, x.Class, x.Message, e}
	}
	return e
}
