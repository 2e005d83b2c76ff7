package hzwire

// A Portable record is a version, an end position, a field count and the position of each field.
// Positions count from the start of the whole Data.
const (
	portableClassSize  = 8 // the factory and class ids, which come before one record or an array of them
	portableHeaderSize = 12
)

// portableKinds lists Portable's field types by number.
var portableKinds = func() (byNumber []fieldKind) {
	for _, array := range []bool{false, true} {
		for _, kind := range []Kind{Record, Int8, Bool, Char, Int16, Int32, Int64, Float32, Float64, String} {
			byNumber = append(byNumber, fieldKind{kind: kind, array: array})
		}
	}
	for _, kind := range []Kind{Decimal, LocalTime, LocalDate, LocalDateTime, OffsetDateTime} {
		byNumber = append(byNumber, fieldKind{kind: kind}, fieldKind{kind: kind, array: true})
	}
	return byNumber
}()

func portableEnd(buf []byte, at int) (int, error) {
	if !holds(buf, at, portableHeaderSize) {
		return 0, errDamaged
	}
	end := int32At(buf, at+4)
	if end < at+portableHeaderSize || end > len(buf) {
		return 0, errDamaged
	}
	return end, nil
}

func portableMembers(buf []byte, at int, dst []member) ([]member, error) {
	end, err := portableEnd(buf, at)
	if err != nil {
		return dst, err
	}
	buf = buf[:end]
	count, positions := int32At(buf, at+8), at+portableHeaderSize
	if !holds(buf, positions, 4*count) {
		return dst, errDamaged
	}
	for i := range count {
		m, err := portableMember(buf, int32At(buf, positions+4*i))
		if err != nil {
			return dst, err
		}
		dst = append(dst, m)
	}
	return dst, nil
}

// portableMember reads a field's name, type and value.
func portableMember(buf []byte, at int) (member, error) {
	if !holds(buf, at, 2) || int16At(buf, at) < 0 {
		return member{}, errDamaged
	}
	typeAt := at + 2 + int16At(buf, at)
	if typeAt >= len(buf) || int(buf[typeAt]) >= len(portableKinds) {
		return member{}, errDamaged
	}
	v, err := portableField(portableKinds[buf[typeAt]], buf, typeAt+1)
	return member{view(buf[at+2 : typeAt]), v}, err
}

func portableField(k fieldKind, buf []byte, at int) (Value, error) {
	plain := k.kind.isPrimitive() || k.kind == Char || k.kind == String
	switch {
	case k.array && plain:
		return arrayAt(layoutPacked, k, buf, at)
	case k.array:
		return arrayAt(layoutPortable, k, buf, at)
	case plain:
		return portableItem(k.kind, buf, at)
	case at >= len(buf):
		return Value{}, errDamaged
	case buf[at] != 0: // the others start with a flag for null
		return nullOf(k), nil
	case k.kind == Record:
		at += portableClassSize
	}
	return portableItem(k.kind, buf, at+1)
}

func portableItem(kind Kind, buf []byte, at int) (Value, error) {
	switch kind {
	case Record:
		return container(Record, layoutPortable, buf, at), nil
	case LocalDate, LocalDateTime, OffsetDateTime:
		width := kinds[kind].width - 2 // the year is an int16
		if !holds(buf, at, width) {
			return Value{}, errDamaged
		}
		return timeOf(kind, buf[at:at+width])
	}
	v, _, err := scalarAt(kind, buf, at)
	return v, err
}
