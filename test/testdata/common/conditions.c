// clang-format off
// Loops whose conditions are written in many ways.
#define KEPT __attribute__((noinline))
#define WHILE_SET(k, end) for (k = 0; k < end && marks[k]; k++)
int marks[32] = {1, 1, 1, 1, 1, 1, 1};
double values[32] = {1, 1, 1, 1, 1, 1, 1};
char word[32] = "letters";
volatile int sink, twenty = 20;

KEPT int both(int end) { int k = 0; while (k < end && marks[k]) k++; return k; }
KEPT int swapped(int end) { int k = 0; while (marks[k] && k < end) k++; return k; }
KEPT int either(int end) { int k = 0; while (k < end - 18 || marks[k]) k++; return k; }
KEPT int bodiless(int end) { int k; for (k = 0; k < end && marks[k]; k++); return k; }
KEPT int lone(void) { int k = 0; while (marks[k] > 0) k++; return k; }
KEPT int below(int end) { int k = 0; do k++; while (k < end && marks[k]); return k; }
KEPT int real(int end) { int k = 0; while (values[k] > 0.5 && k < end) k++; return k; }
KEPT int range(void) { int k = 0; while (word[k] >= 'a' && word[k] <= 'z') k++; return k; }
KEPT int broken(int end) { int k; for (k = 0; k < end; k++) if (!marks[k]) break; return k; }
KEPT void counted(int end) { for (int k = 0; k < end; k++) sink = k; }

KEPT void wrapped(int end) {
    int k;
    WHILE_SET(k, end)
        sink = k;
}

int main(void) {
    sink = both(twenty) + swapped(twenty) + either(twenty) + bodiless(twenty) + lone() + below(twenty) + broken(twenty);
    sink = real(twenty) + range();
    counted(twenty);
    wrapped(twenty);
}
