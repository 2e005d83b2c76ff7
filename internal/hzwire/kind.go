package hzwire

// Kind is what a [Value] holds.
type Kind uint8

// The kinds. The numbers, and the dates and times, are each listed together.
const (
	Null Kind = iota
	Bool
	Int8
	Int16
	Int32
	Int64
	Float32
	Float64
	BigInt
	Decimal
	Char // one UTF-16 code unit
	String
	Date // java.util.Date: an instant in milliseconds
	LocalDate
	LocalTime
	LocalDateTime
	OffsetDateTime
	UUID
	Array  // an array, list or set
	Map    // a Java map outside a Compact record
	Record // Compact, Portable, a JSON object or a map entry
	Opaque // readable only with the writer's classes
)

// kinds gives each kind's name, its width if that is fixed, and Hazelcast's type ids for one and for an array.
var kinds = [...]struct {
	name        string
	width       int
	id, arrayID int
}{
	Null:           {name: "null"},
	Bool:           {"bool", 1, -4, -13},
	Int8:           {"int8", 1, -3, -12},
	Int16:          {"int16", 2, -6, -15},
	Int32:          {"int32", 4, -7, -16},
	Int64:          {"int64", 8, idInt64, -17},
	Float32:        {"float32", 4, -9, -18},
	Float64:        {"float64", 8, -10, -19},
	BigInt:         {name: "big integer", id: -26},
	Decimal:        {name: "decimal", id: -27},
	Char:           {"char", 2, -5, -14},
	String:         {name: "string", id: idString, arrayID: -20},
	Date:           {name: "date", width: 8, id: -25},
	LocalDate:      {name: "local date", width: dateWidth, id: -51},
	LocalTime:      {name: "local time", width: clockWidth, id: -52},
	LocalDateTime:  {name: "local date-time", width: dateWidth + clockWidth, id: -53},
	OffsetDateTime: {name: "offset date-time", width: dateWidth + clockWidth + 4, id: -54},
	UUID:           {name: "UUID", width: 16, id: -21},
	Array:          {name: "array", id: idArrayList},
	Map:            {name: "map", id: idHashMap},
	Record:         {name: "record", id: IDCompact},
	Opaque:         {name: "opaque value"},
}

// The type ids that the code names. [Kind.TypeID] and [Kind.ArrayTypeID] give those of scalars and their arrays.
const (
	IDPortable    = -1
	IDIdentified  = -2 // a DataSerializable, which Hazelcast's own objects are
	IDObjectArray = -28
	IDHashSet     = -37
	IDCompact     = -55
	IDJava        = -100 // a Java-serialized object
	IDJSON        = -130

	idNull      = 0
	idInt64     = -8
	idString    = -11
	idArrayList = -29
	idHashMap   = -32
)

const (
	dateWidth  = 6
	clockWidth = 7
)

func (k Kind) String() string { return kinds[k].name }

// TypeID returns Hazelcast's type id for a value of kind k.
func (k Kind) TypeID() int { return kinds[k].id }

// ArrayTypeID returns that for a packed array of them, or 0 if there is no such type.
func (k Kind) ArrayTypeID() int { return kinds[k].arrayID }

// IsInt reports whether k is one of Int8 to Int64.
func (k Kind) IsInt() bool { return Int8 <= k && k <= Int64 }

// IsFloat reports whether k is Float32 or Float64.
func (k Kind) IsFloat() bool { return k == Float32 || k == Float64 }

// IsNumber reports whether k is an integer or float of any size, or a decimal.
func (k Kind) IsNumber() bool { return Int8 <= k && k <= Decimal }

// IsTime reports whether k is a date, a time or both.
func (k Kind) IsTime() bool { return Date <= k && k <= OffsetDateTime }

// isPrimitive reports whether Compact can keep k in a record's fixed area.
func (k Kind) isPrimitive() bool { return Bool <= k && k <= Float64 }
