# SPDX-License-Identifier: GPL-2.0-or-later
# Turns the tables into one C string literal, in the form that table.c reads: "KEY\0VALUE\0" for a
# row, and "[\0NAME\0" for the start of a section.
{
	sub(/\r$/, "")
	gsub(/["\\]/, "\\\\&")
}

/^#/ || NF == 0 {
	next
}

/^\[/ {
	printf "\"[\\0\" \"%s\\0\"\n", substr($1, 2, length($1) - 2)
	next
}

{
	key = $1
	sub(/^[^ \t]+[ \t]*/, "")
	printf "\"%s\\0\" \"%s\\0\"\n", key, $0
}
