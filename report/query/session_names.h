/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From the words that name sessions to their directories. */
#pragma once

#include "report/query/spec.h"

/* Appends nothing unless `word` is a session's directory, or a list of those. */
struct error *session_names_add_directories(string_list *sessions, struct arena *strings,
					    const char *word);
bool session_names_is_archive(const char *word);

/* False if it names its sessions by path, or an archive. */
bool spec_needs_session_dir(const struct spec *spec);

/* Where the sessions that it names are. NULL when memory runs out. */
const char *spec_samples_directory(const struct spec *spec, const char *session_dir,
				   struct arena *strings);
/* Appends the directory of each selected session, once each. */
struct error *spec_list_sessions(const struct spec *spec, const char *session_dir,
				 struct arena *strings, string_list *directories);
