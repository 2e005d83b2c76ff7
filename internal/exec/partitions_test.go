package exec

import (
	"runtime"
	"testing"
)

func TestPartitionTableKeepsOnlyIdentitiesThatAreInUse(t *testing.T) {
	var table partitionTable
	held := table.find(1, []byte("file"), []byte("0:"))
	for serial := range uint64(10_000) {
		if table.find(2+serial, nil, nil); serial%500 == 0 {
			runtime.GC()
		}
	}
	if again := table.find(1, nil, nil); again != held || again.Name != "file" || again.Way != "0:" {
		t.Errorf("got %+v, and before that %+v", again, held)
	}
	if len(table.bySerial) > 2000 {
		t.Errorf("it has %d entries", len(table.bySerial))
	}
}
