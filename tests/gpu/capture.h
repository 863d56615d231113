// A stream, and the graph that is captured on it.
#ifndef TESTS_CAPTURE_H
#define TESTS_CAPTURE_H

#include "gpu_runtime.h"

struct Capture {
  explicit Capture(unsigned flags = GPU(StreamNonBlocking)) {
    GPU_CALL(StreamCreateWithFlags(&stream, flags));
  }
  Capture(const Capture &) = delete;
  ~Capture() {
    if (runnable) GPU_CALL(GraphExecDestroy(runnable));
    GPU_CALL(StreamDestroy(stream));
  }

  // In this mode, PyTorch's default, an unsafe call on any thread spoils the capture.
  void begin() const { GPU_CALL(StreamBeginCapture(stream, GPU(StreamCaptureModeGlobal))); }

  void end() {
    GPU(Graph_t) graph;
    GPU_CALL(StreamEndCapture(stream, &graph));
    GPU_CALL(GraphInstantiate(&runnable, graph, nullptr, nullptr, 0));
    GPU_CALL(GraphDestroy(graph));
  }

  void replay(int times) const {
    while (times--) GPU_CALL(GraphLaunch(runnable, stream));
    GPU_CALL(StreamSynchronize(stream));
  }

  void end_and_replay(int times) {
    end();
    replay(times);
  }

  GPU(Stream_t) stream = nullptr;
  GPU(GraphExec_t) runnable = nullptr;
};

#endif
