/* Classifies a photo with an ImageNet model in an ONNX file, such as ResNet-50, in C99. The model
 * takes f32 [1, 3, 224, 224] and gives a logit for each class. LABELS has a line for each class. */
#include <math.h>
#include <stb_image.h>
#include <stdio.h>
#include <stdlib.h>
#include <tenon/onnx.h>

/* Such models are judged on the central 224 by 224 pixels of a photo whose shorter side is 256. */
#define SIDE 224
#define RESIZED_SIDE 256
#define CHANNELS 3
#define SHOWN_CLASSES 5

static const double means[CHANNELS] = {0.485, 0.456, 0.406};
static const double deviations[CHANNELS] = {0.229, 0.224, 0.225};

typedef struct {
  unsigned char* pixels; /* by row, column and channel */
  int width;
  int height;
} Photo;

static void fail(const char* subject, const char* reason) {
  fprintf(stderr, "%s: %s\n", subject, reason);
  exit(EXIT_FAILURE);
}

static void check(tn_status status) {
  if (status != TN_OK) {
    fail(tn_status_name(status), tn_error_message());
  }
}

/* The mean around a point, weighted by a tent: bilinear interpolation, if the radius is 1. */
static double sample(Photo photo, int channel, double x, double y, double radius) {
  const int right = (int)fmin(x + radius, photo.width - 1);
  const int bottom = (int)fmin(y + radius, photo.height - 1);
  double sum = 0;
  double total_weight = 0;
  for (int row = (int)fmax(ceil(y - radius), 0); row <= bottom; ++row) {
    for (int column = (int)fmax(ceil(x - radius), 0); column <= right; ++column) {
      const double weight = (radius - fabs(row - y)) * (radius - fabs(column - x));
      sum += weight * photo.pixels[((size_t)row * photo.width + column) * CHANNELS + channel];
      total_weight += weight;
    }
  }
  return sum / total_weight;
}

/* Decodes, resizes, crops and normalises. */
static void read_photo(const char* path, float image[CHANNELS][SIDE][SIDE]) {
  Photo photo;
  photo.pixels = stbi_load(path, &photo.width, &photo.height, NULL, CHANNELS);
  if (photo.pixels == NULL) {
    fail(path, stbi_failure_reason());
  }
  const double step = fmin(photo.width, photo.height) / RESIZED_SIDE;
  const double radius = fmax(step, 1); /* Shrinking with a narrower tent would alias. */
  const double left = (photo.width - 1 - step * (SIDE - 1)) / 2;
  const double top = (photo.height - 1 - step * (SIDE - 1)) / 2;
  for (int channel = 0; channel < CHANNELS; ++channel) {
    for (int row = 0; row < SIDE; ++row) {
      for (int column = 0; column < SIDE; ++column) {
        const double value = sample(photo, channel, left + step * column, top + step * row, radius);
        image[channel][row][column] = (float)((value / 255 - means[channel]) / deviations[channel]);
      }
    }
  }
  stbi_image_free(photo.pixels);
}

static void print_label(FILE* labels, int64_t class_index) {
  int64_t line = 0;
  rewind(labels);
  fputs("  ", stdout);
  for (int letter = fgetc(labels); letter != EOF && line <= class_index; letter = fgetc(labels)) {
    if (letter == '\n') {
      ++line;
    } else if (line == class_index && letter != '\r') {
      putchar(letter);
    }
  }
}

/* Prints the likeliest classes with their probabilities, and overwrites their logits. */
static void print_likeliest(float* logits, int64_t count, FILE* labels) {
  double largest = -INFINITY;
  for (int64_t index = 0; index < count; ++index) {
    largest = fmax(largest, logits[index]);
  }
  double total = 0;
  for (int64_t index = 0; index < count; ++index) {
    total += exp(logits[index] - largest);
  }
  for (int place = 0; place < SHOWN_CLASSES && place < count; ++place) {
    int64_t best = 0;
    for (int64_t index = 1; index < count; ++index) {
      best = logits[index] > logits[best] ? index : best;
    }
    printf("%6.2f%%  %4lld", 100 * exp(logits[best] - largest) / total, (long long)best);
    if (labels != NULL) {
      print_label(labels, best);
    }
    putchar('\n');
    logits[best] = -INFINITY;
  }
}

int main(int argc, char** argv) {
  if (argc != 3 && argc != 4) {
    fprintf(stderr, "usage: %s MODEL.onnx PHOTO [LABELS]\n", argv[0]);
    return EXIT_FAILURE;
  }
  FILE* labels = argc == 4 ? fopen(argv[3], "r") : NULL;
  if (argc == 4 && labels == NULL) {
    perror(argv[3]);
    return EXIT_FAILURE;
  }
  static float image[CHANNELS][SIDE][SIDE];
  read_photo(argv[2], image);

  tn_runtime* runtime;
  tn_device* device;
  tn_session* session;
  check(tn_runtime_create(NULL, 0, &runtime));
  check(tn_device_open(runtime, NULL, NULL, 0, &device));
  check(tn_session_load(runtime, device, argv[1], NULL, 0, &session));

  tn_value name;
  tn_results* results;
  tn_host_tensor logits;
  check(tn_session_query_item(session, "input.name", 0, &name));
  const tn_host_tensor input = {name.as.text, image, {TN_F32, 4, {1, CHANNELS, SIDE, SIDE}}};
  check(tn_session_run(session, &input, 1, NULL, 0, &results));
  check(tn_results_get(results, 0, &logits));
  if (logits.type.dtype != TN_F32 || logits.type.rank != 2 || logits.type.shape[0] != 1) {
    fail(argv[1], "its first output is not f32 [1, classes]");
  }
  print_likeliest((float*)logits.data, logits.type.shape[1], labels);

  if (labels != NULL) {
    fclose(labels);
  }
  tn_results_release(results);
  tn_session_release(session);
  tn_release(device);
  tn_release(runtime);
  return EXIT_SUCCESS;
}
