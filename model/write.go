package model

// Write changes one row, all or none. Mutations apply in order, each seeing the ones before it.
type Write struct {
	Key       string
	Mutations []Mutation // applied when If is nil or holds
	If        *Condition
	Else      []Mutation // applied when If does not hold
	// Token makes a retry safe. For TokenLifetime, a repeat of this write changes nothing and returns the first one's
	// result, and a different write to this row with the same token is ErrInvalid.
	Token string
}

// WriteResult is the outcome of one Write.
type WriteResult struct {
	Err     error  // when set, the row is unchanged, unless the code is ErrOutcomeUnknown
	Matched bool   // If was nil or held
	Cells   []Cell // the final value of each incremented or appended column, in a Row's order
}

// Size is about the number of bytes that the write takes in a request.
func (w *Write) Size() int {
	size := len(w.Key) + len(w.Token)
	for _, branch := range [...][]Mutation{w.Mutations, w.Else} {
		for i := range branch {
			size += branch[i].Size()
		}
	}
	if w.If != nil {
		size += w.If.Size()
	}
	return size
}

// Validate checks the write against the limits and the table's schema. Package filter checks the condition's filters.
func (w *Write) Validate(table *Table) error {
	if err := ValidateKey(w.Key); err != nil {
		return err
	}
	switch {
	case table.ReadOnly:
		return table.CheckWritable()
	case len(w.Mutations)+len(w.Else) == 0:
		return ErrInvalid.Errorf("No mutations provided") // Bigtable's wording, which outside test suites match
	case w.If == nil && len(w.Else) > 0:
		return ErrInvalid.Errorf("a write with an else branch needs a condition")
	case len(w.Token) > MaxTokenBytes:
		return overLimit("idempotency token", len(w.Token), MaxTokenBytes)
	}
	for _, branch := range [...][]Mutation{w.Mutations, w.Else} {
		for i := range branch {
			if err := branch[i].validate(table); err != nil {
				return err
			}
		}
	}
	if w.If != nil {
		return w.If.validate(table)
	}
	return nil
}

// ValidateKey checks that a row key is neither empty nor too long.
func ValidateKey(key string) error {
	if key == "" {
		return ErrInvalid.Errorf("Row keys must be non-empty") // Bigtable's wording, which outside test suites match
	}
	if len(key) > MaxKeyBytes {
		return overLimit("row key", len(key), MaxKeyBytes)
	}
	return nil
}

// ValidateBatch checks the limits on one call of Store.Write.
func ValidateBatch(writes []Write) error {
	mutations, size := 0, 0
	for i := range writes {
		mutations += len(writes[i].Mutations) + len(writes[i].Else)
		size += writes[i].Size()
	}
	if mutations > MaxMutations {
		return ErrTooLarge.Errorf("request of %d mutations is over the limit of %d", mutations, MaxMutations)
	}
	if size > MaxRequestBytes {
		return overLimit("request", size, MaxRequestBytes)
	}
	return nil
}
