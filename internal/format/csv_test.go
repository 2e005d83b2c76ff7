package format_test

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/ramjet/ramjet/internal/expect"
	"github.com/ramjet/ramjet/source"
)

const (
	header   = "Order ID,Customer,Cents,Amount,Placed,Paid\n"
	row1     = "A1,Zoë Müller,2500,1250.5,2026-03-14,true\n"
	row2     = "A2,\"Smith, J\",1234567,-12.25,2026-11-25,false\n"
	cleanCSV = header + row1 + row2
)

var cleanOrders = []order{{"A1", "Zoë Müller", 2500, 1250.5, day(3, 14), true}, {"A2", "Smith, J", 1234567, -12.25, day(11, 25), false}}

func utf16(text string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestCSVAsPeopleSaveIt(t *testing.T) {
	separated := func(by string) string { return strings.NewReplacer(", J", ", J", ",", by).Replace(cleanCSV) }
	for name, content := range map[string]string{
		"clean":                 cleanCSV,
		"Windows":               "\uFEFF" + strings.ReplaceAll(cleanCSV, "\n", "\r\n"),
		"old Mac":               strings.ReplaceAll(cleanCSV, "\n", "\r"),
		"Excel's Unicode text":  utf16(separated("\t")),
		"no last line end":      strings.TrimSpace(cleanCSV),
		"semicolons":            "sep=;\n" + separated(";"),
		"bars":                  separated("|"),
		"spaces":                separated(" , "),
		"a title":               "\"Orders,\nby day\",,\nCustomer,all\n\n" + cleanCSV,
		"empty rows":            header + "\n" + row1 + "   \n,,,,,\n" + row2 + `"","","","","",""` + "\n\n",
		"a last empty column":   strings.ReplaceAll(cleanCSV, "\n", ",\n"),
		"other names and order": "PAID,note,placed ,amount,cents,customer,order_id\nYes,5\" pipe,14 Mar 2026,1.2505e3,2500.0,Zoë Müller,\"A1\"\nFALSE,,11/25/2026,(12.25),\"1,234,567\",\"Smith, J\",A2\n",
		"German":                "Order-ID;Customer;Cents;Amount;Placed;Paid\nA1;Zoë Müller;2 500;1.250,5;14.03.2026;1\nA2;Smith, J;1.234.567;12,25-;25.11.2026;0\n",
	} {
		t.Run(name, func(t *testing.T) { wantRead(t, file(t, content).CSV[order](), cleanOrders...) })
	}
	wantRead(t, file(t, strings.NewReplacer("ë", "\xeb", "ü", "\xfc").Replace(cleanCSV)).Charset("windows-1252").CSV[order](), cleanOrders...)
	wantRead(t, file(t, row1+row2).CSV[order](source.Columns(strings.Split(header, ",")...)), cleanOrders...)
	wantRead(t, file(t, separated("~")).CSV[order](source.Separator('~')), cleanOrders...)
	wantRead(t, file(t, cleanCSV+"Total,,1237067,1238.25,,\n").CSV[order](source.SkipTotals()), cleanOrders...)
	wantRead(t, file(t, header+strings.ReplaceAll(row1+row2, "\n", ",\n")).CSV[order](source.RaggedRows()), cleanOrders...)
	wantRead(t, file(t, header).CSV[order]())
	wantRead(t, file(t, "").AllowEmpty().CSV[order]())
}

func TestCSVThatCannotBeReadSaysWhereAndWhy(t *testing.T) {
	changed := func(old, new string) string { return strings.Replace(cleanCSV, old, new, 1) }
	for content, mention := range map[string]string{
		changed("2026-11-25", "03/04/2026"):   `in, line 3: column 5 (Placed): "03/04/2026" is ambiguous, as its day or its month may come first; settle that with the option DayFirst or MonthFirst`,
		changed("2500", `"1,234"`):            `in, line 2: column 3 (Cents): "1,234" is ambiguous, as its mark may come before decimals or thousands; settle that with the option DecimalPoint or DecimalComma`,
		changed("2500", "1,234"):              "line 2: the row has too many cells",
		changed("2500", ""):                   "line 2: column 3 (Cents) is empty",
		changed("2500", "#DIV/0!"):            `"#DIV/0!" is not a number`,
		changed("2026-03-14", "46095"):        "is a number and not a date",
		changed("Cents", "Sum"):               "is for the field Cents",
		changed("Paid", "cents,Paid,CENTS"):   "line 2: the header has 8 cells and the row has 6",
		changed("Cents", "cents,CENTS"):       "line 1: field Cents fits both column 3",
		changed("Zoë", "Zo\xeb"):              "Charset",
		changed("Order", "\xd6rder"):          "Charset",
		changed(`J"`, `J" Jr`):                "line 3: column 2 (Customer): text follows the closing quote",
		changed(`J"`, "J"):                    "line 3: column 2 (Customer): a quote is opened",
		changed(",true", ""):                  "RaggedRows",
		cleanCSV + "Total,,1237067,1238.25,,": "SkipTotals or KeepTotals",
		header + "-,-,ct,EUR,-,-\n" + row1:    `line 2: column 3 (Cents): "ct"`,
		"```csv\n" + cleanCSV + "```\n":       "line 5: the header has 6 cells and the row has 1",
		strings.Repeat(row1, 100):             "Columns",
		header + strings.Repeat(",", 1<<17):   "limit of 65536 cells",
		header + "A;\"1,B\nA\";2,B,1,1,,\n":   "stray quote",
		"":                                    "AllowEmpty",
	} {
		expect.Error(t, failure(t, file(t, content).CSV[order]()), mention)
	}
}

func TestBadRowsBecomeDeadLettersWithTheirPlaces(t *testing.T) {
	twoLines, unclosed := "A3,\"two\r\nlines\",x,1,2026-01-01,no", `A4,"unclosed,1,1,2026-01-01,no`
	content := header + twoLines + "\n" + unclosed + "\n" + row1 + row2
	orders, letters := sift(t, file(t, content).CSV[order]())
	if wantItems(t, orders, cleanOrders...); len(letters) != 2 {
		t.Fatal(letters)
	}
	wantLetter(t, letters[0], twoLines, len(header), "line 2: column 3")
	wantLetter(t, letters[1], unclosed, strings.Index(content, "A4"), "line 4: column 2")
}

func TestAStrayQuoteSpoilsOnlyItsRowInALargeFile(t *testing.T) {
	const rows = 50_000
	orders, letters := sift(t, file(t, header+"\"A0\n"+strings.Repeat(row1, rows)+"A9\",,1,1,2026-01-01,no\n").CSV[order]())
	if len(orders) != rows+1 || len(letters) != 1 {
		t.Errorf("got %d orders and %d dead letters", len(orders), len(letters))
	}
}

func TestFieldsOfEveryKind(t *testing.T) {
	type Base struct{ Small uint8 }
	type record struct {
		Base
		Name    *string `csv:"who"`
		Count   *int
		Took    time.Duration
		Address netip.Addr
		Rank    int    `csv:",optional"`
		Absent  string `csv:",optional"`
		Skipped []int  `csv:"-"`
	}
	wantRead(t, file(t, "small,who,count,took,address,rank\n255,\"\",7,1.5s,10.0.0.1,3\n0,,,-2h,::1,\n").CSV[record](),
		record{Base: Base{255}, Name: new(""), Count: new(7), Took: 1500 * time.Millisecond, Address: netip.MustParseAddr("10.0.0.1"), Rank: 3},
		record{Took: -2 * time.Hour, Address: netip.IPv6Loopback()})
	expect.Error(t, failure(t, file(t, "small\n256").CSV[Base]()), "out of the field's range")
	expect.Error(t, failure(t, file(t, "").CSV[struct{ Tags []string }]()), "field Tags", "does not fit a cell")
	expect.Error(t, failure(t, file(t, "").CSV[string]()), "not a struct")
	expect.Error(t, failure(t, file(t, "").CSV[Base](source.Separator('"'))), "cannot be a separator")
	expect.Error(t, failure(t, file(t, "").CSV[Base](source.Columns("big"))), "field Small")
}
