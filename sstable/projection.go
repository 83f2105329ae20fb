package sstable

import (
	"slices"

	"github.com/tartandb/tartan/column"
	"github.com/tartandb/tartan/model/codec"
	"github.com/tartandb/tartan/model/layer"
)

// Projection is a copy of some of a file's chunks, sorted by their values and cut into pages. It holds the rows that
// have its first column and are not in a loose group.
type Projection struct {
	Qualifiers []string // the one that leads the order comes first

	reader    *Reader
	directory cachedFrame[pageTree]
}

// origin is the place of a projection's row among the file's groups.
type origin int64

func (o origin) group() int { return int(o / column.MaxRows) }
func (o origin) row() int   { return int(o % column.MaxRows) }

// Page is a run of a projection's rows. It has a chunk for each of the projection's qualifiers.
type Page struct {
	Chunks
	Rows int

	reader  *Reader
	origins cachedFrame[column.Ints]
}

// pageTree lets a search pass over many pages by the statistics that their first columns have together.
type pageTree struct {
	stats    *column.Stats // nil if the pages differ in type
	pages    int
	page     *Page // of a leaf
	branches []*pageTree
}

const pageTreeFanout = 8

// Projections returns the file's projections.
func (r *Reader) Projections() []*Projection { return r.projections }

func (r *Reader) decodeProjections(root string) error {
	for fields := codec.NewReader(root); fields.Len() > 0; {
		p := &Projection{reader: r}
		for range fields.Count() {
			p.Qualifiers = append(p.Qualifiers, fields.Text())
		}
		if p.directory.at = readHandle(fields); fields.Err() != nil || len(p.Qualifiers) == 0 {
			return errMalformed
		}
		r.projections = append(r.projections, p)
	}
	return nil
}

// Search returns the pages whose first column may match, and how many pages there are in all.
func (p *Projection) Search(mayMatch func(*column.Stats) bool, access *layer.Access) (pages []*Page, all int, err error) {
	tree, err := p.directory.load(p.reader, access, p.readDirectory)
	if err != nil {
		return nil, 0, err
	}
	return tree.search(mayMatch, nil), tree.pages, nil
}

func (t *pageTree) search(mayMatch func(*column.Stats) bool, pages []*Page) []*Page {
	if t.stats != nil && !mayMatch(t.stats) {
		return pages
	}
	if t.page != nil {
		return append(pages, t.page)
	}
	for _, branch := range t.branches {
		pages = branch.search(mayMatch, pages)
	}
	return pages
}

func (p *Projection) readDirectory(fields *codec.Reader) (_ *pageTree, memory int, err error) {
	var level []*pageTree
	for fields.Len() > 0 {
		page := &Page{Rows: int(fields.Uvarint()), reader: p.reader}
		page.origins.at = readHandle(fields)
		if page.Chunks, err = p.reader.readChunks(fields, page.Rows); err != nil {
			return nil, 0, err
		}
		if slices.ContainsFunc(p.Qualifiers, func(qualifier string) bool { return page.Find(qualifier) == nil }) {
			return nil, 0, errMalformed
		}
		level = append(level, &pageTree{stats: &page.Find(p.Qualifiers[0]).Stats, pages: 1, page: page})
		memory += page.memory()
	}
	for len(level) > pageTreeFanout {
		var above []*pageTree
		for branches := range slices.Chunk(level, pageTreeFanout) {
			above = append(above, joinPageTrees(branches))
		}
		level = above
	}
	return joinPageTrees(level), memory, nil
}

func joinPageTrees(branches []*pageTree) *pageTree {
	t := &pageTree{branches: branches}
	for i, branch := range branches {
		if t.pages += branch.pages; i == 0 {
			t.stats = branch.stats
		} else {
			t.stats = column.Hull(t.stats, branch.stats)
		}
	}
	return t
}

// Origins calls visit for each of the chosen rows, with the group that it came from and its position there.
func (p *Page) Origins(rows column.Bitmap, access *layer.Access, visit func(row int, g *Group, position int) error) error {
	groups := p.reader.groups
	origins, err := loadInts(&p.origins, p.reader, access, p.Rows, int64(len(groups))*column.MaxRows-1)
	if err != nil {
		return err
	}
	for row := range rows.All() {
		from := origin(origins.At(row))
		g := groups[from.group()]
		if g.Loose() || from.row() >= g.Rows {
			return p.reader.damaged(p.origins.at, errMalformed)
		}
		if err := visit(row, g, from.row()); err != nil {
			return err
		}
	}
	return nil
}
