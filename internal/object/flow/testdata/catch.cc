#include <stdexcept>

extern "C" __attribute__((noinline)) void risky(int x) {
  if (x == 3)
    throw std::runtime_error("three");
}

extern "C" __attribute__((noinline)) int retry(int n) {
  int failures = 0;
  for (int i = 0; i < n; i++) {
    try {
      risky(i);
    } catch (const std::runtime_error &) {
      failures++;
    }
  }
  return failures;
}

int main(int count, char **) { return retry(count); }
