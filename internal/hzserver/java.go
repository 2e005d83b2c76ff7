package hzserver

import (
	"bytes"
	"fmt"
	"regexp"

	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/hzwire"
)

// The pieces of Java's object streams by which a few objects are recognised. None is ever run.
const (
	javaObject     = "\x00\x00\x00\x00\xff\xff\xff\x9c" + "\xac\xed\x00\x05" + "\x73\x72"
	noFields       = "\x02\x00\x00\x78\x70"
	lambdaClass    = "java.lang.invoke.SerializedLambda"
	capturedValues = "[Ljava.lang.Object;"
	uidSize        = 8
)

func javaText(s string) string { return string(be.AppendUint16(nil, uint16(len(s)))) + s }

// statelessObject returns the Data of an object with no fields, whose class has version 1.
func statelessObject(class string) string {
	return javaObject + javaText(class) + "\x00\x00\x00\x00\x00\x00\x00\x01" + noFields
}

// isAlwaysTrue recognises PredicateEx.alwaysTrue(). A lambda that has only captured it is something else.
func isAlwaysTrue(d Data) bool {
	_, captured, _ := bytes.Cut(d, []byte(capturedValues))
	return bytes.HasPrefix(d, []byte(javaObject+javaText(lambdaClass))) && len(captured) > uidSize &&
		bytes.HasPrefix(captured[uidSize:], []byte(noFields+"\x00\x00\x00\x00"+"\x76\x72"+javaText("com.hazelcast.function.PredicateEx"))) &&
		bytes.Contains(captured, []byte("lambda$alwaysTrue$"))
}

// eternalPolicy is the expiry policy factory of a cache that was given none.
var eternalPolicy = javaObject + javaText("javax.cache.configuration.FactoryBuilder$SingletonFactory") +
	"\x00\x00\x00\x2e\xde\xb8\x15\x42" + "\x02\x00\x01" + "L" + javaText("instance") + "\x74" + javaText("Ljava/lang/Object;") + "\x78\x70" +
	"\x73\x72" + javaText("javax.cache.expiry.EternalExpiryPolicy") + "\x00\x00\x00\x2e\xde\xb8\x15\x23" + noFields

// refuseJava returns an error if something that is to be run is a Java-serialized object.
func refuseJava(role string, d Data) error {
	if hzwire.FormOf(d).TypeID == hzwire.IDJava {
		return foreignCode(role, d)
	}
	return nil
}

// foreignCode has the code that a real member gives for a class that it lacks.
func foreignCode(role string, d Data) error {
	return hzproto.Errorf(hzproto.CodeSerialization, "the %s is %s, and Ramjet runs no client's code", role, describe(d))
}

var lambdaMethod = regexp.MustCompile(`lambda\$[\w$]{1,100}\$\d+`)

func describe(d Data) string {
	form := hzwire.FormOf(d)
	if rest, is := bytes.CutPrefix(d, []byte(javaObject)); is && len(rest) >= 2 {
		class := string(rest[2:min(len(rest), 2+int(be.Uint16(rest)), 200)])
		if class == lambdaClass {
			return string(bytes.TrimSpace(append([]byte("a Java lambda "), lambdaMethod.Find(rest)...)))
		}
		return fmt.Sprintf("a Java object of class %q", class)
	}
	if form.TypeID == hzwire.IDIdentified && len(d) >= len(identity) && d[headerSize] == 1 {
		return fmt.Sprintf("an object of factory %d and class %d", intAt(d, headerSize+1), intAt(d, headerSize+5))
	}
	return fmt.Sprintf("an object of serializer type %d", form.TypeID)
}
