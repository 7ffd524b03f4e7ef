"""HTTP: a service's page, and every gRPC method as JSON."""
