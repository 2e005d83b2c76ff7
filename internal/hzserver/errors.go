package hzserver

import (
	"errors"
	"fmt"
	"strings"

	"github.com/ramjet/ramjet/access"
	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/shard"
)

func (c *conn) fail(correlation int64, e *hzproto.Error) {
	_ = c.sendMessage(func(dst []byte) []byte { return hzproto.AppendError(dst, correlation, e) })
}

func illegal(format string, args ...any) error {
	return hzproto.Errorf(hzproto.CodeIllegalArgument, format, args...)
}

func refused(format string, args ...any) error {
	return hzproto.Errorf(hzproto.CodeUnsupported, format, args...)
}

// protocolError never has a code on which clients repeat a write, since that may have been made.
// They treat a failure of the grid like a broken connection, and repeat only what is harmless.
func protocolError(request string, err error) *hzproto.Error {
	code := hzproto.CodeOf(err)
	switch {
	case code != 0:
	case errors.Is(err, access.ErrDenied):
		code = hzproto.CodeAccessControl
	case errors.Is(err, shard.ErrIndex):
		code = hzproto.CodeIndexOutOfBounds
	case errors.Is(err, hzproto.ErrMalformed), errors.Is(err, shard.ErrTooLarge):
		code = hzproto.CodeIllegalArgument
	case shard.MayPass(err):
		code = hzproto.CodeTargetDisconnected
	default:
		code = hzproto.CodeHazelcast
	}
	return hzproto.Errorf(code, "%s: %v", request, err)
}

// inQuery marks what has gone wrong while entries were tested or projected.
func inQuery(err error) error {
	if err == nil || hzproto.CodeOf(err) != 0 || shard.MayPass(err) {
		return err
	}
	return hzproto.Errorf(hzproto.CodeQuery, "%v", err)
}

func unsupported(messageType int32) *hzproto.Error {
	return hzproto.Errorf(hzproto.CodeUnsupported,
		"Ramjet does not serve %s. It has maps, caches, lists and replicated maps, with no locks, and it runs no Java code", nameOf(messageType))
}

// nameOf names any request of the protocol, as nearly as the tables below can.
func nameOf(messageType int32) string {
	if h, served := handlers[messageType]; served {
		return h.name
	}
	id := messageType >> 8
	service, known := serviceNames[id>>8]
	switch method := unservedMethods[id]; {
	case !known || messageType&0xff != 0:
		return fmt.Sprintf("the message of type %#06x", messageType)
	case method == "":
		return fmt.Sprintf("%s (message %#06x)", service, messageType)
	default:
		return service + "." + method
	}
}

var serviceNames = numbered(map[int32]string{
	0x00: `Client Map MultiMap Queue Topic List Set FencedLock ExecutorService AtomicLong AtomicReference CountDownLatch
		Semaphore ReplicatedMap TransactionalMap TransactionalMultiMap TransactionalSet TransactionalList TransactionalQueue Cache
		XATransaction Transaction ContinuousQuery Ringbuffer DurableExecutor CardinalityEstimator ScheduledExecutor DynamicConfig
		FlakeIdGenerator PNCounter CPGroup CPSession ManagementCenter SQL CPSubsystem CPMap VectorCollection`,
	0xfd: "Experimental Jet",
})

// unservedMethods are those of the services that are served in part.
var unservedMethods = numbered(map[int32]string{
	0x0001: "Authentication AuthenticationCustom",
	0x0006: "AddPartitionLostListener RemovePartitionLostListener",
	0x0009: "AddDistributedObjectListener RemoveDistributedObjectListener",
	0x000d: "DeployClasses",
	0x0011: "AddMigrationListener RemoveMigrationListener",
	0x0016: "TpcAuthentication AddCPGroupViewListener",
	0x010a: "Flush TryRemove TryPut PutTransient",
	0x0110: "Lock TryLock IsLocked Unlock AddInterceptor RemoveInterceptor",
	0x011b: "AddPartitionLostListener RemovePartitionLostListener GetEntryView",
	0x011f: "EvictAll LoadAll LoadGivenKeys",
	0x012e: `ExecuteOnKey SubmitToKey ExecuteOnAllKeys ExecuteWithPredicate ExecuteOnKeys ForceUnlock
		KeySetWithPagingPredicate ValuesWithPagingPredicate EntriesWithPagingPredicate`,
	0x0139: "Aggregate AggregateWithPredicate",
	0x013d: "FetchNearCacheInvalidationMetadata",
	0x013f: "AddNearCacheInvalidationListener",
	0x0144: "PutWithMaxIdle PutTransientWithMaxIdle PutIfAbsentWithMaxIdle SetWithMaxIdle ReplaceAll PutAllWithMetadata",
	0x0d12: "AddNearCacheEntryListener PutAllWithMetadata FetchEntryViews EndEntryViewIteration",
	0x1308: "EntryProcessor",
	0x1310: "LoadAll ManagementConfig",
	0x1315: "RemoveInvalidationListener",
	0x1319: "AddPartitionLostListener RemovePartitionLostListener",
	0x131d: "AddNearCacheInvalidationListener FetchNearCacheInvalidationMetadata",
	0x1321: "SetExpiryPolicy",
})

// numbered gives each word of a run the number after that of the one before.
func numbered(runs map[int32]string) map[int32]string {
	names := map[int32]string{}
	for first, run := range runs {
		for i, name := range strings.Fields(run) {
			names[first+int32(i)] = name
		}
	}
	return names
}
