# SPDX-License-Identifier: GPL-2.0-or-later
# Finds the popt tables in preprocessed C, and prints each row with tabs between these fields:
# file, table, included table, long name, letter, value, whether that is optional, and help.

BEGIN {
	OFS = "\t"
	OPTIONAL_FLAG = "0x10000000" # POPT_ARGFLAG_OPTIONAL
}

function unquote(literal) {
	literal = substr(literal, 2, length(literal) - 2)
	gsub(/\\"/, "\"", literal)
	return literal == "\\0" ? "" : literal
}

function take_in_row(token) {
	if (token == ",")
		field++
	else if (token ~ /^["']/)
		text[field] = text[field] unquote(token)
	else if (token ~ /^[A-Za-z_]/ && token != "void")
		name[field] = token
	else if (index(token, OPTIONAL_FLAG) == 1)
		is_optional = 1
}

# A row without help is hidden, or ends the table.
function end_row(    included) {
	included = text[1] text[2] == "" ? name[4] : ""
	if (included text[6] != "")
		print file, table, included, text[1], text[2], text[7], is_optional, text[6]
}

function take_in_table(token) {
	if (token == "{" && ++depth == 2) {
		split("", text)
		split("", name)
		field = 1
		is_optional = 0
	} else if (token == "}" && --depth == 1) {
		end_row()
	} else if (depth == 2) {
		take_in_row(token)
	}
}

# opreport fills this table as it starts, from the views that have a help text.
function take_in_view(token) {
	if (token ~ /^"/)
		member[member_name] = member[member_name] unquote(token)
	else if (recent ~ / \. $/)
		member_name = token
	if (token != ";")
		return
	if (member["help"] != "" && sub(/^--/, "", member["name"]))
		print "", "plain_view_options", "", member["name"], "", "", 0, member["help"]
	split("", member)
}

function take(token) {
	if (depth) {
		take_in_table(token)
	} else if (token == "{" && match(recent, / poptOption [a-z_]+ \[ \] = $/)) {
		split(substr(recent, RSTART), words, " ")
		table = words[2]
		depth = 1
	} else if (file ~ /\/views\//) {
		take_in_view(token)
	}
	recent = substr(recent, length(recent) > 80 ? length(recent) - 80 : 1) token " "
}

/^# [0-9]+ "/ {
	file = unquote($3)
}

!/^#/ && file ~ /\.c$/ {
	for (rest = $0; match(rest, /"([^"\\]|\\.)*"|'([^'\\]|\\.)*'|[A-Za-z0-9_]+|[^ \t]/);) {
		found = substr(rest, RSTART, RLENGTH)
		rest = substr(rest, RSTART + RLENGTH)
		take(found)
	}
}
