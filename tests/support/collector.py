"""A real OTLP receiver on loopback."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc

from tests.support import eventually


class Collector(trace_service_pb2_grpc.TraceServiceServicer):
    def __init__(self):
        self.spans = []

    def Export(self, request, context):  # noqa: N802
        for resource in request.resource_spans:
            self.spans += [span for scope in resource.scope_spans for span in scope.spans]
        return trace_service_pb2.ExportTraceServiceResponse()

    def path_to(self, name, trace):
        """The names from the trace's first span down to one, and that one."""
        own = {each.span_id: each for each in self.spans[:] if each.trace_id.hex() == trace}
        path = [each for each in own.values() if each.name == name][:1]
        while path and path[0].parent_span_id in own:
            path.insert(0, own[path[0].parent_span_id])
        return path

    def wait_for(self, trace, *names):
        eventually(lambda: tuple(each.name for each in self.path_to(names[-1], trace)) == names)
        return self.path_to(names[-1], trace)


@contextmanager
def running_collector():
    server, made = grpc.server(ThreadPoolExecutor(1)), Collector()
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(made, server)
    made.endpoint = f"http://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    try:
        yield made
    finally:
        server.stop(None)
