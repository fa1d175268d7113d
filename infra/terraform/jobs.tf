locals {
  runner_flags = [
    "--runner=dataflow",
    "--project=${var.project}",
    "--region=${var.region}",
    "--staging_location=${local.bucket}/staging",
    "--sdk_container_image=${local.images[var.worker_device]}",
    "--device=${var.worker_device}",
    "--service_account_email=${google_service_account.role["worker"].email}",
    "--subnetwork=regions/${var.region}/subnetworks/${google_compute_subnetwork.workers.name}",
    "--no_use_public_ips",
    "--max_num_workers=${var.max_workers}",
  ]
}

resource "google_cloud_run_v2_job" "nightly" {
  name                = "rolecast-nightly"
  location            = var.region
  deletion_protection = false

  template {
    template {
      service_account = google_service_account.role["launcher"].email
      # The timeout prevents runs from accumulating. An interrupted run is resumed once.
      timeout     = "${12 * 3600}s"
      max_retries = 1
      containers {
        image   = local.images.cpu
        command = ["/usr/local/bin/rolecast"]
        args = concat([
          "run", "${local.bucket}/recipe.yaml", "--data=${local.bucket}/data", "--work=${local.bucket}/work",
          "--trainer-job=${google_cloud_run_v2_job.trainer.id}",
        ], local.runner_flags)
        resources {
          # Cloud Run's file system is in memory, and holds the encoder.
          limits = { cpu = "2", memory = "8Gi" }
        }
      }
    }
  }
}

# The nightly job starts it, with train's arguments, whenever a model must be trained.
resource "google_cloud_run_v2_job" "trainer" {
  name                = "rolecast-trainer"
  location            = var.region
  deletion_protection = false

  template {
    template {
      service_account = google_service_account.role["trainer"].email
      # A GPU task may last an hour. It then gets SIGTERM, and its retry resumes from the checkpoint.
      timeout                       = "3600s"
      max_retries                   = 10
      gpu_zonal_redundancy_disabled = true
      node_selector {
        accelerator = "nvidia-l4"
      }
      containers {
        image   = local.images.cuda
        command = ["/usr/local/bin/rolecast"]
        resources {
          limits = { cpu = "4", memory = "16Gi", "nvidia.com/gpu" = "1" }
        }
      }
    }
  }
}

resource "google_cloud_scheduler_job" "nightly" {
  name      = "rolecast-nightly"
  schedule  = var.schedule
  time_zone = "Etc/UTC"

  http_target {
    http_method = "POST"
    uri         = "https://run.googleapis.com/v2/${google_cloud_run_v2_job.nightly.id}:run"
    oauth_token {
      service_account_email = google_service_account.role["scheduler"].email
    }
  }
}
