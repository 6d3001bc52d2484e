# SPDX-License-Identifier: GPL-2.0-or-later
# make lint-page: ESLint and the TypeScript checker on the report page's script. Needs npm.

# They work on a copy, which keeps node_modules out of the sources.
PAGE_LINT := build/lint/page

$(PAGE_LINT)/installed: report/page/package.json report/page/package-lock.json
	@mkdir -p $(@D)
	$(Q)cp $^ $(@D) && cd $(@D) && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
	@touch $@

.PHONY: lint-page
lint-page: $(PAGE_LINT)/installed
	$(Q)rm -rf $(PAGE_LINT)/web
	$(Q)cp -r $(addprefix report/page/,web eslint.config.js tsconfig.json) $(PAGE_LINT)
	$(Q)cd $(PAGE_LINT) && node_modules/.bin/eslint web && node_modules/.bin/tsc
