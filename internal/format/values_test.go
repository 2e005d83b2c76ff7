package format

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func wantValue[V any](t *testing.T, cell string, got V, err error, want string) {
	t.Helper()
	if err == nil && fmt.Sprint(got) != want || err != nil && (isDigit(want[len(want)-1]) || !strings.Contains(err.Error(), want)) {
		t.Errorf("%q gave %v and the error %v, want %s", cell, got, err, want)
	}
}

func TestNumbers(t *testing.T) {
	point, comma, semicolons := numberStyle{decimal: '.'}, numberStyle{decimal: ','}, numberStyle{}
	for style, cases := range map[numberStyle]map[string]string{
		usual: {
			"1.234": "1.234", "1,234": "ambiguous", "12,5": "12.5", "0,125": "0.125", "1234,567": "1234.567", "1,234.5": "1234.5",
			"1.234,5": "1234.5", "1\u202f234,5": "1234.5", "1'234.5": "1234.5", "1,23,456": "123456", "−5": "-5", "(5)": "-5", ",5": "0.5",
			"1,2,3": "not a number", "12 34": "not a number", "1.2.3": "not a number", "-": "not a number", "5%": "not a number", "--5": "not a number", "1e999": "range",
		},
		semicolons: {"1.234": "ambiguous", "1.25": "1.25", "-Inf": "-Inf", "1,234e2": "123.4"},
		point:      {"1,234": "1234", "12,5": "not a number"},
		comma:      {"1,234": "1.234", "1.234": "1234", "12.5": "not a number"},
	} {
		for cell, want := range cases {
			got, err := style.parseFloat(cell, 64)
			wantValue(t, cell, got, err, want)
		}
	}
	for cell, want := range map[string]string{
		"007": "7", "12.0": "12", "1.5e3": "1500", "9007199254740993.0": "9007199254740993", "1.000": "ambiguous", "12.5": "whole",
		"1.23457E+11": "lost digits", "1e-999999999": "0", "9223372036854775808": "range", "0x10": "not a number", "1e": "not a number",
	} {
		got, err := usual.parseInt(cell, 64)
		wantValue(t, cell, got, err, want)
	}
}

func TestDates(t *testing.T) {
	const march4, evening = "2026-03-04 00:00:00", "2026-03-04 17:05:00"
	for d, cases := range map[*Dialect]map[string]string{
		{}: {
			"2026/3/4": march4, "20260304": march4, "04.03.2026": march4, "4 Mar 2026": march4, "4-MAR-26": march4, "March 4, 2026": march4,
			"2026-03-04T17:05": evening, "2026-03-04 17:05:00 UTC": evening, "2026-03-04 18:05:00+01": evening, "2026-03-04T22:35:00+0530": evening,
			"Wed, 04 Mar 2026 17:05:00 GMT": evening, "Mar 4, 2026 5:05\u202fpm": evening, "2026-03-04 17:05:00,25": evening + ".25",
			"3/3/2026": "2026-03-03 00:00:00", "13/3/2026": "2026-03-13 00:00:00", "3/13/2026": "2026-03-13 00:00:00",
			"03/04/2026": "ambiguous", "26/03/04": "ambiguous", "46085.5": "a number", "2026-02-30": "not a date",
			"2026-03-04 17:05 EST": "not a date", "17:05": "not a date", "4 Mai 2026": "not a date",
		},
		{Order: DayFirst}:                 {"04/03/2026": march4, "4/3/26 17:05": evening, "3/13/2026": "not a date"},
		{Order: MonthFirst}:               {"3/4/26 5:05 PM": evening},
		{Zone: time.FixedZone("", 3600)}:  {"2026-03-04 18:05": evening, "2026-03-04T17:05:00Z": evening},
		{Layout: "02/Jan/2006:15:04 -07"}: {"04/Mar/2026:17:05 +00": evening, "2026-03-04": "layout"},
	} {
		for cell, want := range cases {
			got, err := d.parseTime(cell)
			wantValue(t, cell, got.UTC().Format("2006-01-02 15:04:05.999"), err, want)
		}
	}
}
