# The provider is mocked, so this evaluates every expression and sends no request to Google.
mock_provider "google" {
  mock_resource "google_service_account" {
    defaults = {
      email  = "account@example.invalid"
      member = "serviceAccount:account@example.invalid"
      name   = "projects/example/serviceAccounts/account@example.iam.gserviceaccount.com"
    }
  }
  mock_resource "google_artifact_registry_repository" {
    defaults = { registry_uri = "example.invalid/rolecast" }
  }
}

variables {
  project     = "example"
  alert_email = "someone@example.invalid"
  image_tag   = "1"
}

run "gpu_workers_get_the_gpu_image" {
  assert {
    condition     = strcontains(output.runner_flags, "--sdk_container_image=example.invalid/rolecast/gpu:1 --device=cuda")
    error_message = "The flags are ${output.runner_flags}."
  }
  assert {
    condition     = google_storage_bucket_iam_member.write["trainer"].condition[0].expression == "resource.name.startsWith('projects/_/buckets/example-rolecast/objects/work/')"
    error_message = "The trainer may write outside work/."
  }
}

run "the_apis_of_iam_resources_are_enabled" {
  assert {
    condition = alltrue([
      for name in ["cloudresourcemanager", "iam"] : contains([for api in google_project_service.api : api.service], "${name}.googleapis.com")
    ])
    error_message = "The IAM resources need cloudresourcemanager.googleapis.com and iam.googleapis.com."
  }
}

run "cpu_workers_get_the_cpu_image" {
  variables {
    worker_device = "cpu"
  }
  assert {
    condition     = strcontains(output.runner_flags, "--sdk_container_image=example.invalid/rolecast/cpu:1 --device=cpu")
    error_message = "The flags are ${output.runner_flags}."
  }
}
