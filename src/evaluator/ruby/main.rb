# frozen_string_literal: true

# Starts Puppet with settings of its own, and serves pupdeck's calls. The one argument is a scratch folder.
#
# No puppet.conf and no routes.yaml is read, so nothing that is compiled here reaches a report or PuppetDB.

require_relative 'channel'
require 'puppet'
require 'puppet_pal'

module Pupdeck
  SCRATCH = ARGV.fetch(0)

  # Keeps the place of the latest function call in a file, where pupdeck finds it after a crash or a hang.
  module Place
    FILE = File.open(File.join(SCRATCH, 'place'), 'w')

    def stack(file, line, *)
      FILE.pwrite("#{line} #{file}\n", 0) if file && line
      super
    end
  end

  # What Puppet logs goes to pupdeck, or stays with the catalog that is being compiled.
  module Log
    class << self
      attr_accessor :kept
    end

    Puppet::Util::Log.newdesttype(:pupdeck) do
      def handle(entry)
        line = { level: entry.level, text: entry.to_s.scrub }
        Log.kept ? Log.kept << line : Channel.tell(:log, line)
      end
    end
  end
end

folders = %w[confdir codedir vardir logdir rundir publicdir].map { |name| "--#{name}=#{Pupdeck::SCRATCH}/puppet" }
Puppet.initialize_settings(folders + %w[--certname=localhost --basemodulepath= --vendormoduledir= --rich_data])
# Its default would have Facter load every module's facts on this machine.
Puppet[:srv_domain] = 'localhost'
Puppet[:disable_warnings] = 'deprecations'
Puppet[:disable_i18n] = true
Puppet::Util::Log.newdestination(:pupdeck)
Puppet::Pops::PuppetStack.singleton_class.prepend(Pupdeck::Place)

require_relative 'futures'
require_relative 'data_types'
require_relative 'results'
require_relative 'library'
require_relative 'functions'
require_relative 'scan'
require_relative 'plans'
require_relative 'catalogs'

Pupdeck::Channel.on(:self_test) do |_, reply|
  Pupdeck::Plans.open('modulepath' => [], 'hiera_config' => "#{Pupdeck::SCRATCH}/none") do
    environment = { 'name' => 'production', 'folder' => Pupdeck::SCRATCH, 'modulepath' => [],
                    'global_hiera' => '/nonexistent' }
    compiled = Pupdeck::Catalogs.compile('environment' => environment, 'node' => { 'name' => 'test', 'facts' => {} })
    reply.call(compiled[:puppet_version])
  end
end
Pupdeck::Futures.serve_until { false }
