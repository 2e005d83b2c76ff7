// Package access says who may do what on a member.
//
// A [Principal] has a name, a token or a password, and grants. A [Guard] turns [Credentials] into a [Caller], which is
// checked for the [Permission] that an operation needs.
//
// # Grants
//
// A grant is written as the permission that it gives, and may have wildcards:
//
//	job:NAME:read|sample|submit|manage
//	map:NAME:read|write               likewise cache, list and replicated-map
//	snapshot:NAME:read|write
//	connection:NAME
//	cluster:read|manage
//	*                                 everything
//
// In a name, * stands for any run of characters; in place of an action, for every action. No action implies another.
// Write %3A, %2A and %25 for a colon, an asterisk and a percent sign that are part of a name.
//
// Any other string is a permission of the program's own, such as one that a source's builder names. It is
// matched in the same way, part by part between colons, and its grant never gives a built-in permission.
package access
