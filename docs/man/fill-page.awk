# SPDX-License-Identifier: GPL-2.0-or-later
# Given the output of read-tables.awk and a page's template, prints the page. Two requests are ours:
#
#   .OPTIONS FILE TABLE   lists the options of that popt table, each with its help as a sentence
#   .MORE --NAME          adds the lines up to the next .MORE or .SH to the entry of that option

function fail(problem) {
	print FILENAME ": " problem >"/dev/stderr"
	exit 1
}

function roff(text) {
	gsub(/-/, "\\-", text)
	return text
}

function print_option(row,    names, value) {
	names = row[5] == "" ? "" : "\\fB-" row[5] "\\fR"
	if (row[4] != "")
		names = names (names == "" ? "" : ", ") "\\fB--" row[4] "\\fR"
	value = row[6] == "" ? "" : "=\\fI" row[6] "\\fR"
	print ".TP\n" roff(names (row[7] ? "[" value "]" : value))
	print "\\&" roff(toupper(substr(row[8], 1, 1)) substr(row[8], 2)) "."
	printf "%s", more["--" row[4]]
	delete more["--" row[4]]
}

function print_table(file, table,    i, row) {
	if (!((file, table) in row_count))
		file = file_of[table]
	if (!((file, table) in row_count))
		fail("there is no table of options called " table)
	for (i = 1; i <= row_count[file, table]; i++) {
		split(rows[file, table, i], row, "\t")
		if (row[3] == "") {
			print_option(row)
			continue
		}
		if (sub(/:$/, "", row[8]))
			print ".SS \"" roff(row[8]) "\""
		print_table(file, row[3])
	}
}

NR == FNR {
	split($0, columns, "\t")
	rows[columns[1], columns[2], ++row_count[columns[1], columns[2]]] = $0
	file_of[columns[2]] = columns[1]
	next
}

$1 == ".MORE" || $1 == ".SH" {
	extended = $1 == ".MORE" ? $2 : ""
}

extended == "" {
	lines[++line_count] = $0
}

extended != "" && $1 != ".MORE" {
	more[extended] = more[extended] $0 "\n"
}

END {
	for (n = 1; n <= line_count; n++) {
		if (split(lines[n], words, " ") == 3 && words[1] == ".OPTIONS")
			print_table(words[2], words[3])
		else
			print lines[n]
	}
	for (option in more)
		fail(".MORE names " option ", which is not an option")
}
