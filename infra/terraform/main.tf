terraform {
  required_version = ">= 1.8"
  required_providers {
    google = {
      source  = "hashicorp/google"
      version = "~> 7.0"
    }
  }
}

provider "google" {
  project = var.project
  region  = var.region
}

resource "google_project_service" "api" {
  # Project-level IAM bindings are read and written through cloudresourcemanager.
  for_each = toset([
    "artifactregistry", "cloudresourcemanager", "cloudscheduler", "compute", "dataflow", "iam", "logging", "monitoring", "run", "storage",
  ])
  service            = "${each.key}.googleapis.com"
  disable_on_destroy = false
}
