"""The gRPC services that HTTP stands in front of."""

import importlib
import pkgutil

from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor

from mirepoix import v1


def built_in_contracts() -> dict[str, ServiceDescriptor]:
    """By the service's short name. No service is imported, as this install may lack its extra."""
    return {
        name.removesuffix("Service").lower(): contract
        for module in pkgutil.iter_modules(v1.__path__, f"{v1.__name__}.")
        if module.name.endswith("_service_pb2")
        for name, contract in importlib.import_module(
            module.name
        ).DESCRIPTOR.services_by_name.items()
    }


def path_of(method: MethodDescriptor) -> str:
    return f"/v1/{method.containing_service.name}/{method.name}"
