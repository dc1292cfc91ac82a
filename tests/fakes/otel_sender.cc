// A test that traces itself with opentelemetry-cpp, under its TRACEPARENT: otel_sender http|grpc MILLISECONDS
#include <opentelemetry/exporters/otlp/otlp_grpc_exporter_factory.h>
#include <opentelemetry/exporters/otlp/otlp_http_exporter_factory.h>
#include <opentelemetry/sdk/trace/simple_processor_factory.h>
#include <opentelemetry/sdk/trace/tracer_provider_factory.h>
#include <opentelemetry/trace/propagation/http_trace_context.h>

#include <chrono>
#include <cstdlib>
#include <iostream>
#include <string>
#include <thread>

namespace otel = opentelemetry;

namespace {

class Environment : public otel::context::propagation::TextMapCarrier {
 public:
  otel::nostd::string_view Get(otel::nostd::string_view key) const noexcept override {
    const char* const value = key == "traceparent" ? std::getenv("TRACEPARENT") : nullptr;
    return value == nullptr ? "" : value;
  }
  void Set(otel::nostd::string_view, otel::nostd::string_view) noexcept override {}
};

}  // namespace

int main(int, char** arguments) {
  auto exporter = std::string(arguments[1]) == "grpc"
                      ? otel::exporter::otlp::OtlpGrpcExporterFactory::Create()
                      : otel::exporter::otlp::OtlpHttpExporterFactory::Create();
  const auto provider = otel::sdk::trace::TracerProviderFactory::Create(
      otel::sdk::trace::SimpleSpanProcessorFactory::Create(std::move(exporter)));
  const auto tracer = provider->GetTracer("sender");
  otel::context::Context none;
  otel::trace::StartSpanOptions options;
  options.parent = otel::trace::propagation::HttpTraceContext().Extract(Environment(), none);
  const auto suite = tracer->StartSpan("suite", options);
  options.parent = suite->GetContext();
  for (const auto& [name, milliseconds] :
       {std::pair("load", std::stoi(arguments[2])), std::pair("compute", 100)}) {
    const auto span = tracer->StartSpan(name, options);
    std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
    span->End();
  }
  suite->End();
  std::cout << "sent\n";
}
