package hzwire

import "testing"

func benchmarkCodec[T any](b *testing.B, name string, v T) {
	d, codec := encode(v), must(CodecFor[T]())
	b.Run("encode/"+name, func(b *testing.B) {
		for b.Loop() {
			d, _ = codec.Append(d[:0], &v)
		}
	})
	b.Run("decode/"+name, func(b *testing.B) {
		decoder := codec.Decoder(registry)
		for b.Loop() {
			_ = decoder.Decode(d, &v)
		}
	})
}

func BenchmarkCodec(b *testing.B) {
	benchmarkCodec(b, "int64", int64(42))
	benchmarkCodec(b, "string", "customer-17")
	benchmarkCodec(b, "struct", order{1, 2, "customer-17"})
}

func BenchmarkHash(b *testing.B) {
	d := encode(int64(42))
	for b.Loop() {
		Hash(d)
	}
}

func BenchmarkPath(b *testing.B) {
	compact, json := encode(order{1, 2, "customer-17"}), document(`{"id":1,"price":2,"customer":"customer-17"}`)
	for _, c := range []struct {
		name, attribute string
		d               Data
	}{{"int64", "price", compact}, {"string", "customer", compact}, {"json", "price", json}, {"portable", "n", goldenPortable}} {
		b.Run(c.name, func(b *testing.B) {
			path, values := must(NewPath(c.attribute, registry)), make([]Value, 1)
			for b.Loop() {
				values, _ = path.Read(nil, c.d, values[:0])
			}
		})
	}
}
