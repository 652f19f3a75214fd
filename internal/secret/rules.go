package secret

// The rules are regular expressions over a folded text: the words of a command with a zero byte after each, in lower
// case, with - for _ and ~ for any byte beyond ASCII. What lies between \< and \> is the secret.
//
// The runtime matches them too, from its secrets.def, which `go test ./internal/secret -update` writes. It knows
// classes, \b, \0, groups with | and ?, and on a single character or class ? * + {N,} and {N,M}?. It has no anchors,
// and takes no parenthesis in a class.

const (
	// A name counts by its end, so --passes, --max-tokens and --password-file are none.
	name = `(pass(w(or)?d|wort|-?phrase|code|in|out)|secret(s|-id|-string|-value|-key-base)?|token|credentials?|[-.]pw|pwd|jwt` +
		`|(api|access|account|app|auth|client|encryption|licen[cs]e|master|private|secret|signing)key` +
		`|(admin|db|ftp|key|mail|proxy|root|rpc|smtp|sql|ssh|store|user)pass|\b(pass|key|o?auth|creds|psk))[0-9]?`

	// With a quote or a backslash in it, a value runs to the end of the word. A ; or & ends it only before another setting.
	plain = `[^\0\t\n "'\\;&]`
	value = `("\<[^\0"\\]+\>"|'\<[^\0'\\]+\>'[\0\t\n ;,}]|\<[{][^\0}]*[}]\>|\<` + plain + `*["'\\][^\0]*\>` +
		`|\<` + plain + `*[;&][^\0\t\n =]+\>[\0\t\n ]|\<` + plain + `+\>)`

	gap       = `[\0\t\n ]`
	nextWord  = `(\0\<-?[^-\0][^\0]*\>|[\t ]+` + value + `)`
	plainWord = `[\0 =]\<[-a-z0-9./~]+\>` + gap
	nearby    = `[^\n]{0,300}?`
)

type rule struct {
	pattern string
	spares  bool // it takes back what the rules before it found
	inNames bool // it is sure enough to be used on a file's name
}

var rules = []rule{
	// --password=x and PASSWORD=x; --token x and -var password x; then within a word: a script, JSON, a header.
	{pattern: `\0[-a-z0-9.=]*` + name + `=\<[^\0]+\>`},
	{pattern: `[\0\t\n "'](-[-a-z0-9.]*|[-a-z0-9]*)` + name + nextWord},
	{pattern: name + `[\\"']*[\t ]*(=>?[\t ]*|:` + gap + `*)` + value},
	{pattern: `;[-a-z0-9 ]*` + name + ` *=\<[^\0;]+\>`},

	// Switches, a language model's tokens, the keys of a table, a key's file, the working directory, counts, and syntax.
	{spares: true, pattern: `\b(no|use|ask|with|without|prompt|skip|per|eos|bos|pad|unk|sep|cls)-(password|pass|token|auth)` + plainWord},
	{spares: true, pattern: `\b(sort|group|join|primary|partition|cache|input|output|label|text)-key` + plainWord},
	{spares: true, pattern: `(key|credentials)[\0 =]\<[-a-z0-9./~]+[.](pem|key|json)\>` + gap},
	{spares: true, pattern: `[\0 ]-*pwd[\0 =]\</[-a-z0-9./~]*\>` + gap},
	{spares: true, pattern: `\b(pass|key)[\0 =]\<[0-9][0-9]?\>` + gap},
	{spares: true, pattern: `(` + name + ` +\<[=:]\>|sshpass[\0 ]\<-[efp]\>)` + gap},

	// HTTP.
	{pattern: `(authorization|cookie)[\\"']*[:=] *["']?\<[^\0\n"']+\>`},
	{pattern: `(\bbearer|authorization:?` + gap + `+basic)` + gap + `+\<[^\0\t\n "']+\>`},
	{pattern: `[?&][-a-z0-9.]*(` + name + `|sig|signature)=\<[^\0\t\n &]+\>`, inNames: true},
	{pattern: `://([^\0\t\n /:]*:\<[^\0\t\n ]+\>|\<[-a-z0-9]{16,}\>)@`, inNames: true},
	{pattern: `hooks[.]slack[.]com/services/\<[a-z0-9/]+\>`},

	// A user with a password, and the programs that take one under a single letter.
	{pattern: `[\0\t\n "'=][-a-z0-9.%]+:\<[^\0\t\n /][^\0\t\n ]*\>@[a-z0-9[]`},
	{pattern: gap + `(-u|--[-a-z]*user(name)?)[\0 =]*["']?[^\0\t\n :%]*[:%]\<[^\0\t\n ]+\>`},
	{pattern: `\0(-u|--[-a-z]*user(name)?)[\0=][^\0:%]*[:%]\<[^\0]+\>`},
	{pattern: `\b(mysql|mariadb|7z)` + nearby + gap + `-p\<[0-9]*[^\0\t\n 0-9][^\0\t\n ]*\>`},
	{pattern: `\b(sshpass|login|mongo|ipmitool)[a-z]*` + gap + `(` + nearby + gap + `)?-p` + nextWord},
	{pattern: `\bsshpass` + gap + `-p` + gap + `?\<[^\0\t\n ]+\>`},
	{pattern: `\bredis-cli` + nearby + gap + `-a` + nextWord},
	{pattern: `\bsqlplus` + nearby + gap + `[-a-z0-9]+/\<[^\0\t\n @]+\>`},

	// Tokens that show what they are.
	{inNames: true, pattern: `\b\<(gh[opsur]-[a-z0-9]{16,}|(github-pat|glpat|xox[a-z]|pypi-age)-?[-a-z0-9]{16,}|(akia|asia)[a-z0-9]{16,}` +
		`|(hf|npm)-[a-z0-9]{20,}|[rs]k-((proj|ant|live|test|or|svcacct|admin)-|[a-z0-9]{16,})[-a-z0-9]+|aiza[-a-z0-9]{30,}` +
		`|eyj[-a-z0-9]{8,}[.][-a-z0-9]+[.][-a-z0-9]*)\>`},
	{pattern: `\<-----begin [a-z0-9 ]*private key[^\0]*\>`},
}
