package hzserver

import (
	"strings"
	"testing"
)

func TestACollectionOfPortablesIsNotMoved(t *testing.T) {
	const listOfOne = "\x00\x00\x00\x00\xff\xff\xff\xe3\x00\x00\x00\x01"
	const emptyPortable = "\xff\xff\xff\xff\x00\x00\x00\x01\x00\x00\x00\x02\x00\x00\x00\x00\x00\x00\x00\x28\x00\x00\x00\x00\x00\x00\x00\x00"
	for item, movable := range map[string]bool{emptyPortable: false, "\xff\xff\xff\xf9\x00\x00\x00\x07": true} {
		_, err := appendNested(make([]byte, headerSize), Data(listOfOne+item), nil)
		if (err == nil) != movable || err != nil && !strings.Contains(err.Error(), "holds a Portable") {
			t.Errorf("a list of %q gave the error %v", item, err)
		}
	}
}
