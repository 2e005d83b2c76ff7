package jetstream

import (
	"bytes"
	"errors"
	"io"
	"os"
	"slices"
	"testing"

	"github.com/ramjet/ramjet/store"
)

// usedDirectory returns a stopped single member's directory.
func usedDirectory(t *testing.T) (string, contents) {
	dir := t.TempDir()
	s := open(t, dir)
	c := write(t, s, "kept")
	_, err := s.Put(t.Context(), membershipPrefix+"view", nil, 0)
	check(t, err)
	check(t, s.Close())
	return dir, c
}

func exported(t *testing.T) ([]byte, contents) {
	dir, c := usedDirectory(t)
	var export bytes.Buffer
	check(t, Export(t.Context(), dir, &export))
	return export.Bytes(), c
}

func TestASingleMemberMigratesIntoACluster(t *testing.T) {
	t.Parallel()
	dir, kept := usedDirectory(t)
	c := planCluster(t, 3, Embedded{AwaitImport: true})
	others := c.opening(1, 2)
	err := Migrate(bounded(t), dir, c.configs[0])
	check(t, errors.Join(err, others.Wait()))
	kept.wantIn(t, c.stores[1])
	if keys, err := c.stores[2].Keys(t.Context(), ""); err != nil || !slices.Equal(keys, []string{"kept"}) {
		t.Errorf("the keys are %q, with error %v", keys, err)
	}
	if err := Migrate(bounded(t), dir, c.client()); !errors.Is(err, ErrNotEmpty) {
		t.Errorf("a second import gave %v", err)
	}
	kept.wantIn(t, open(t, dir))

	// The log starts past 1, which a new replica has to learn.
	check(t, os.RemoveAll(c.configs[0].Dir))
	c.start(0)
	c.awaitCurrent(0)
	c.stop(1)
	kept.wantIn(t, c.stores[0])
}

func TestAnInterruptedImportIsNotTakenForWhole(t *testing.T) {
	t.Parallel()
	export, kept := exported(t)
	for _, into := range []Embedded{{Dir: t.TempDir()}, startCluster(t, Embedded{}).client()} {
		if err := Import(bounded(t), into, bytes.NewReader(export[:len(export)-1])); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Fatalf("importing all but a byte gave %v", err)
		}
		_, err := into.Open(briefly(t))
		wantError(t, err, "run it again")
		check(t, Import(bounded(t), into, bytes.NewReader(export)))
		kept.wantIn(t, join(t, into))
	}
}

func TestADamagedExportIsRefused(t *testing.T) {
	export, _ := exported(t)
	header := len("RAMJET EXPORT\n") + 2
	for at, want := range map[int]string{
		0: "not a Ramjet export", header - 1: "format version 0", header: "damaged", header + 9: "damaged",
		len(export) / 2: "damaged", len(export) - 1: "damaged",
	} {
		damaged := bytes.Clone(export)
		damaged[at] ^= 1
		wantError(t, Import(t.Context(), Embedded{Dir: t.TempDir()}, bytes.NewReader(damaged)), want)
	}
}

func TestExportRefusesWhatItCannotCopyWhole(t *testing.T) {
	wantError(t, Migrate(t.Context(), t.TempDir(), Embedded{Dir: t.TempDir()}), "not a Ramjet store")
	dir, _ := usedDirectory(t)
	running := open(t, dir)
	if err := Export(t.Context(), dir, io.Discard); !errors.Is(err, ErrLocked) {
		t.Errorf("exporting a running member gave %v", err)
	}
	check(t, running.Close())
	flipBit(t, dir, logStream("kept"), []byte("kept1 1"), 0)
	if err := Export(t.Context(), dir, io.Discard); !errors.Is(err, store.ErrGap) {
		t.Errorf("exporting a damaged log gave %v", err)
	}
}
