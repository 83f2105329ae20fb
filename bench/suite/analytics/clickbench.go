package analytics

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/tartandb/tartan/bench/figures"
	"github.com/tartandb/tartan/bench/harness"
)

const hitsRows = 3_000_000

// hitsColumns are the columns of ClickBench's table that its queries name.
const hitsColumns = `WatchID BIGINT, CounterID INTEGER, EventDate DATE, EventTime TIMESTAMP,
	UserID BIGINT, ClientIP INTEGER, RegionID INTEGER, ResolutionWidth SMALLINT, WindowClientWidth SMALLINT, WindowClientHeight SMALLINT,
	MobilePhone SMALLINT, MobilePhoneModel VARCHAR, URL VARCHAR, URLHash BIGINT, Title VARCHAR, Referer VARCHAR, RefererHash BIGINT,
	SearchPhrase VARCHAR, SearchEngineID SMALLINT, AdvEngineID SMALLINT, TraficSourceID SMALLINT,
	IsRefresh SMALLINT, IsLink SMALLINT, IsDownload SMALLINT, DontCountHits SMALLINT`

// The values that the queries look for.
const (
	soughtCounter = 62
	soughtUser    = 435090932899640449
	soughtURL     = 2868770270353813622
	soughtReferer = 3594120000172545465
)

// ClickBench runs ClickBench's queries on a generated stand-in for its log of page views.
func ClickBench(ctx context.Context, run *harness.Run) error {
	rows := run.Scaled(hitsRows)
	run.Title("SQL, against DuckDB: ClickBench's queries on %s generated rows", figures.Count(rows))
	return clickBench(rows).run(ctx, run)
}

// SmallClickBench is ClickBench with too little memory.
func SmallClickBench(ctx context.Context, run *harness.Run) error {
	run.Title("SQL, against DuckDB: ClickBench's queries, with %d MiB each", smallMemoryBytes>>20)
	return clickBench(run.Scaled(hitsRows)).runSmall(ctx, run)
}

func clickBench(rows int) published {
	return published{name: "clickbench", size: rows, tables: map[string]string{"hits": hitsColumns}, generate: func(tables *csvTables) error {
		writeHits(tables, rows)
		return nil
	}}
}

// dice draws values. Those from one kind and id are always the same, so a user or a page keeps its traits.
type dice struct{ *rand.Rand }

func diceOf(kind byte, id int) dice {
	const spread = 0x9e3779b97f4a7c15
	return dice{rand.New(rand.NewPCG(uint64(id)*spread, uint64(kind)))}
}

// skewed returns a number from 1 to n, with k about 1/k times as likely as 1.
func (d dice) skewed(n int) int { return int(math.Pow(float64(n+1), d.Float64())) }

// sometimes returns a skewed number up to n with a probability, and otherwise zero.
func (d dice) sometimes(probability float64, n int) int {
	if d.Float64() >= probability {
		return 0
	}
	return d.skewed(n)
}

// words draws from a vocabulary of 20,000 made-up words, in which "google" is a rare one.
func (d dice) words(count int, alphabet []rune, separator string) string {
	words := make([]string, count)
	for i := range words {
		id := d.skewed(20_000)
		spelling := diceOf('w', id)
		for range 3 + spelling.IntN(7) {
			words[i] += string(alphabet[spelling.IntN(len(alphabet))])
		}
		if id == 300 {
			words[i] = []string{"google", "Google"}[d.IntN(2)]
		}
	}
	return strings.Join(words, separator)
}

var latin, cyrillic = []rune("aabcdeefghiiklmnooprstuv"), []rune("аабвгдееиийклмнооппрстуя")

// page returns the address, the hash and the title of a site's page.
func page(site, id int) (url string, hash int64, title string) {
	d := diceOf('p', site<<32|id)
	url = fmt.Sprintf("http://%s.ru/%s/%d?%s", diceOf('s', site).words(2, latin, "-"), d.words(3, latin, "/"), d.IntN(1e7), d.words(2, latin, "="))
	return url, int64(d.Uint64()), d.words(3+d.IntN(6), cyrillic, " ")
}

// writeHits writes visits of a few views each, by site and then by day as the real table is sorted. Sites, users, pages and
// phrases are all skewed, ids use all 64 bits, and most views have no search phrase.
func writeHits(tables *csvTables, rows int) {
	d, july := diceOf('h', 0), time.Date(2013, 7, 1, 0, 0, 0, 0, time.UTC)
	for rank, written := 0, 0; written < rows; rank++ {
		site, views := soughtCounter+rank, min(rows-written, max(1, rows/(9*(rank+1)))) // about 4,500 sites
		visitor := 0
		for view := range views {
			if view == 0 || d.IntN(4) == 0 {
				if visitor = d.sometimes(0.05, 10_000); visitor == 0 { // not one of the regulars
					visitor = d.IntN(rows/2 + 1)
				}
			}
			user := diceOf('u', visitor)
			userID, phone := int64(user.Uint64()), user.sometimes(0.06, 50)
			if written+view == rows/2 {
				userID = soughtUser
			}
			at := july.AddDate(0, 0, 31*view/views).Add(time.Duration(d.IntN(24*60*60)) * time.Second)
			pageID := d.skewed(views)
			url, urlHash, title := page(site, pageID)
			if site == soughtCounter && pageID == 1 {
				urlHash = soughtURL
			}
			referer, refererHash, phrase, engine, model := "", int64(soughtReferer), "", 0, ""
			if from := d.sometimes(0.8, 20_000); from > 0 {
				referer, refererHash, _ = page(from, d.skewed(rows/from+1))
			}
			if id := d.sometimes(0.13, rows); id > 0 {
				phrase, engine = diceOf('q', id).words(2+id%3, cyrillic, " "), d.skewed(90)
			}
			if phone > 0 {
				model = diceOf('m', user.skewed(150)).words(1, latin, "")
			}
			width := 2000 - 40*user.skewed(40)
			tables.add("hits", int64(d.Uint64()), site, at.Format(time.DateOnly), at.Format(time.DateTime),
				userID, int32(user.Uint32()), user.skewed(9000), width, width-user.skewed(300), 1000-user.skewed(600),
				phone, model, url, urlHash, title, referer, refererHash,
				phrase, engine, d.sometimes(0.006, 20), d.skewed(10)-2,
				d.sometimes(0.1, 1), d.sometimes(0.07, 1), d.sometimes(0.007, 1), d.sometimes(0.1, 1))
		}
		written += views
	}
}
