package hzproto

// ResponsePieces returns a response as three slices to be written in turn, so that its items need not be copied.
// The first list in *response must be empty, and stands for them.
func (op *Op[_, Response]) ResponsePieces(correlation int64, response *Response, items DataList) [3][]byte {
	m := op.AppendResponse(nil, correlation, response)
	rest := frames(m)
	for rest.flags()&flagBegin == 0 {
		rest.next()
	}
	rest.next()
	return [3][]byte{m[:len(m)-len(rest)], items.frames, rest}
}
