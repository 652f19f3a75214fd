package secret

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pat/internal/testkit"
)

var update = flag.Bool("update", false, "write the runtime's secrets.def")

const runtimeFolder = "../../sampler/runtime/"

// Tokens are put together here, so that no scanner takes them for real.
var filler = strings.Repeat("Made0Up1", 5)

// In an example, | parts the words, and what must be masked lies between « and ».
var examples = []string{
	"--password=«a b;c»|-n|4", "--token|«a b»|--api-key|«x»|in.lj", "-pass|«x»", "--PASSWORD|«-x»", "--db_password|«1234»",
	"--accessToken=«x»", "--dbPass|«x»", "PGPASSWORD=«x»", "--env=AWS_SECRET_ACCESS_KEY=«x/y»", "-Dfoo.secret=«x»", "-Dfoo.pw|«x»",
	"-var|password|«x»|-var|n|4", "--password|--token|«x»", "--key|«abc»", "--passphrase=«пароль»", "--password2=«x»",
	"host=db password=«x» port=5", "host=db password = '«a b»' port=5", "host=db password=«a;b» port=5",
	"Server=db;Pwd=«a b»;Database=d", "Driver=d;PWD=«{a;b}»;UID=u", "--set|user=me,password=«x»",
	`{"user": "me", "password": "«a b»", "n": 4}`, `{"apiKey":«"a\"b"}»`, `{'token': '«x»'}`, `{\"secret\":«\"x\"}»`,
	"postgres://me:«p@s/s»@db:5432/d", "--url=redis://:«x»@db", "me:«x»@tcp(db)/d", "https://«" + filler + "»@git.example/r",
	"https://h.example/p?n=4&token=«x»&m=5", "https://h.example/p?X-Amz-Signature=«x»", "https://h.example/?key=«x»",
	"-H|Authorization: «Bearer x»|-n|4", "Authorization:|Bearer|«x»", "-H|X-Api-Key: «x»", "-H|Cookie: «a=b; c=d»",
	"-u|me:«a b»", "--user=me:«x»", "-ume:«x»", "-U|me%«x»", "-passin|«pass:x»",
	"-c|./app -n 4 --token «x» --password '«a b»' -u me:«x» && TOKEN=«x» ./next -v", `-c|curl -H "Authorization: «Basic x»" url`,
	"mysql|-P3306|-p«x»|db", "sshpass|-p|«x»|ssh|host", "docker|login|-u|me|-p|«x»", "redis-cli|-h|db|-a|«x»", "sqlplus|me/«x»@db",
	"«gh" + "p_" + filler + "»", "-k|«AK" + "IA" + filler[:16] + "»", "«s" + "k-" + filler + "»", "«s" + "k-proj-a_" + filler + "»",
	"x=«h" + "f_" + filler + "»", "«xo" + "xb-1-2-" + filler + "»", "«ey" + "J" + filler + ".e30.sig»",
	"«-----BEGIN RSA PRI" + "VATE KEY-----\nx\n-----END»|-v",

	"-in|in.lj|-p|4|--passes|3|--max-tokens|100|-n|4|-var|x|2", "--password-file|/etc/pw|--token-file=t|--tokenizer|gpt2",
	"/scratch/secret|/data/keys/token|out.h5", "--bypass|cache|--lowpass=300|--compass|north|-pass|2|--monkey|see",
	"--no-password|-n|4|--eos_token|end|--sort-key|name", "--key|server.pem|PWD=/home/me|i=model.key|ncpu=4",
	"http://db:80/path|me@host:/path|hdf5@1.14|-u|script.py|-sig|0.3|12:30", "pw.x|-in|scf.in|--basis|pw|task-0123456789abcdef0123",
	"--keyframes|10|--author|me|--passive|yes|--secretary=x|||é\xff", "/gpfs/login/app|-p|4",
}

var secretPart = regexp.MustCompile(`(?s)«.*?»`)

func wordsOf(example string) []string {
	return strings.Split(strings.NewReplacer("«", "", "»", "").Replace("./secret|"+example), "|")
}

func TestExamples(t *testing.T) {
	for _, example := range examples {
		want := wordsOf(secretPart.ReplaceAllString(example, Mask))
		if got := InCommand(wordsOf(example)); !slices.Equal(got, want) {
			t.Errorf("got  %q\nwant %q", got, want)
		} else if again := InCommand(got); !slices.Equal(again, want) {
			t.Errorf("masked again, %q becomes %q", got, again)
		}
	}
}

func TestNamesLoseOnlyWhatIsSurelySecret(t *testing.T) {
	if got := InName("/data/key=17/get?token=x&n=4"); got != "/data/key=17/get?token=***&n=4" {
		t.Error(got)
	}
}

func TestAShellRefusesAHintWithASecret(t *testing.T) {
	testkit.Need(t, "sh")
	for _, word := range []string{"***", "--password=***", "a b:***@c", "", "a b"} {
		hint := Hint([]string{"true", word, "in"})
		if err := exec.Command("sh", "-nc", hint).Run(); (err != nil) != strings.Contains(word, Mask) {
			t.Errorf("%s: %v", hint, err)
		}
	}
}

func TestTheRuntimeHasTheSameRules(t *testing.T) {
	table := "// Made from internal/secret/rules.go by go test ./internal/secret -update. Do not edit.\n// clang-format off\n"
	for _, r := range rules {
		quoted := strings.ReplaceAll(strconv.Quote(r.pattern), "??", `?\?`) // no trigraphs
		table += fmt.Sprintf("%s(%s)\n", map[bool]string{false: "MASK", true: "SPARE"}[r.spares], quoted)
	}
	if *update {
		if err := os.WriteFile(runtimeFolder+"base/secrets.def", []byte(table), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if kept, _ := os.ReadFile(runtimeFolder + "base/secrets.def"); string(kept) != table {
		t.Error("secrets.def is stale; run go test ./internal/secret -update")
	}
}

// The commands are the examples, and shreds of them joined at random.
func TestTheRuntimeMasksAlike(t *testing.T) {
	compiler := "gcc"
	if _, err := exec.LookPath(compiler); err != nil {
		compiler = "clang"
	}
	program := filepath.Join(t.TempDir(), "mask")
	testkit.Run(t, ".", compiler, "-O1", "-D_GNU_SOURCE", "-iquote", runtimeFolder, "-iquote", runtimeFolder+"cpu/x86", "-o", program, "testdata/mask.c",
		runtimeFolder+"base/secrets.c", runtimeFolder+"base/text.c")
	commands, random := slices.Clone(examples), rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		command := ""
		for range 4 {
			example := examples[random.IntN(len(examples))]
			command += example[random.IntN(len(example))/2:len(example)-random.IntN(len(example))/2] + []string{"", "|", " "}[random.IntN(3)]
		}
		commands = append(commands, command)
	}
	for batch := range slices.Chunk(commands, 300) {
		var arguments []string
		for _, command := range batch {
			arguments = append(append(arguments, strconv.Itoa(len(wordsOf(command)))), wordsOf(command)...)
		}
		got := strings.Split(testkit.Run(t, ".", program, arguments...), "\x00")
		for _, command := range batch {
			want := InCommand(wordsOf(command))
			if !slices.Equal(got[:len(want)], want) {
				t.Fatalf("of %q\nC makes  %q\nGo makes %q", wordsOf(command), got[:len(want)], want)
			}
			got = got[len(want):]
		}
	}
}
