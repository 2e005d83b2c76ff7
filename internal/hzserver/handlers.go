package hzserver

import (
	"bufio"
	"reflect"
	"strings"

	"github.com/ramjet/ramjet/internal/hzproto"
	"github.com/ramjet/ramjet/internal/hzwire"
	"github.com/ramjet/ramjet/internal/shard"
)

type handler struct {
	name   string
	manner manner
	need   need
	space  shard.Space
	op     any // the *hzproto.Op, from which a request can be made
	// serve sends the response, unless it fails.
	serve func(*call, hzproto.Message) error
}

// handlers has one for each type of request that is served.
var handlers = map[int32]handler{}

// A service is the requests about one kind of collection. Their first parameter is its name.
type service struct {
	name  string
	space shard.Space
}

var (
	clientService     = service{name: "Client"}
	mapService        = service{"Map", shard.Maps}
	cacheService      = service{"Cache", shard.Caches}
	listService       = service{"List", shard.Lists}
	replicatedService = service{"ReplicatedMap", shard.ReplicatedMaps}
)

type none = hzproto.None

// add serves a method that package hzproto does not describe.
func (s service) add[Q, R any](id uint16, method string, n need, m manner, fn func(*call, *Q) (R, error)) *hzproto.Op[Q, R] {
	op := hzproto.NewOp[Q, R](id, s.name+"."+method, hzproto.Once)
	s.serve(op, n, m, fn)
	return op
}

func (s service) serve[Q, R any](op *hzproto.Op[Q, R], n need, m manner, fn func(*call, *Q) (R, error)) {
	handlers[op.Type] = handler{op.Name, m, n, s.space, op, func(k *call, message hzproto.Message) error {
		var request Q
		if err := op.ReadRequest(message, &request); err != nil {
			return err
		}
		if err := s.admit(k, n, &request); err != nil {
			return err
		}
		if err := checkParameters(reflect.ValueOf(&request).Elem()); err != nil {
			return err
		}
		response, err := fn(k, &request)
		if k.endTurn(); err != nil {
			return err
		}
		if k.items == nil {
			_ = k.sendMessage(func(dst []byte) []byte { return op.AppendResponse(dst, k.correlation, &response) })
			return nil
		}
		pieces := op.ResponsePieces(k.correlation, &response, *k.items)
		_ = k.send(func(out *bufio.Writer) {
			for _, piece := range pieces {
				_, _ = out.Write(piece)
			}
		})
		return nil
	}}
}

func (s *Server) collection(name shard.Name) (*shard.Collection, error) {
	c, err := s.host.Grid.Collection(name)
	if err != nil {
		return nil, illegal("%v", err)
	}
	return c, nil
}

// checkParameters refuses Data that the grid must not be given.
func checkParameters(request reflect.Value) (err error) {
	if request.Kind() != reflect.Struct {
		return nil
	}
	for i := 0; i < request.NumField() && err == nil; i++ {
		switch parameter := request.Field(i).Addr().Interface().(type) {
		case *Data:
			if field := request.Type().Field(i); len(*parameter) > 0 || field.Tag == "" {
				err = checkData(field.Name, *parameter)
			}
		case *hzproto.DataList:
			for rest := *parameter; rest.Len() > 0 && err == nil; {
				err = checkData("item", rest.Next())
			}
		}
	}
	return err
}

func checkData(role string, d Data) error {
	switch {
	case hzwire.FormOf(d).TypeID == 0:
		return illegal("the %s is null, or too short to be a serialized value", strings.ToLower(role))
	case len(d) > shard.MaxEntrySize:
		return illegal("the %s is too large: it has %d bytes, and the limit is %d", strings.ToLower(role), len(d), shard.MaxEntrySize)
	}
	return nil
}
