// Code for made-up samples to fall in: loops, and a function that is inlined.
static inline double square(double x) {
    return x * x;
}

double norm(const double *x, int n) {
    double sum = 0;
    for (int i = 0; i < n; i++)
        sum += square(x[i]);
    return sum;
}

void relax(double *x, int n) {
    for (int sweep = 0; sweep < n; sweep++)
        for (int i = 1; i < n; i++)
            x[i] = (x[i - 1] + square(x[i])) / 2;
}

int main(void) {
    return 0;
}
