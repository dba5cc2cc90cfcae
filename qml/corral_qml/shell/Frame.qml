pragma ComponentBehavior: Bound
import QtQuick
import QtQuick.Layouts
import ".."
import "../controls"

FocusScope {
    id: frame

    required property var vm
    readonly property var view: vm.view

    focus: true

    RowLayout {
        anchors.fill: parent
        spacing: 0

        Sidebar {
            vm: frame.vm
        }
        Divider {
            upright: true
        }
        ColumnLayout {
            spacing: 0

            Loader {
                Layout.fillWidth: true
                visible: active
                active: frame.view.locked
                sourceComponent: LockBar {
                    vm: frame.vm
                }
            }
            Loader {
                Layout.fillWidth: true
                Layout.margins: Theme.s
                visible: active
                active: frame.view.failure !== "" && !frame.view.locked
                sourceComponent: Notice {
                    text: frame.view.failure
                    detail: frame.view.failureDetail
                    tone: "danger"

                    ActionButton {
                        text: qsTr("Dismiss")
                        onClicked: frame.vm.dismiss()
                    }
                }
            }
            Item {
                Layout.fillWidth: true
                Layout.fillHeight: true

                Repeater {
                    model: frame.view.pages

                    // A page is loaded on its first visit, and then kept.
                    Part {
                        id: page
                        required property var modelData
                        readonly property bool current: frame.view.page === modelData.name

                        function visit(): void {
                            if (current && status === Loader.Null)
                                setSource(Qt.resolvedUrl(`../${modelData.source}`), { vm: frame.vm.page(modelData.name) });
                            if (current)
                                forceActiveFocus();
                        }

                        anchors.fill: parent
                        visible: current
                        onCurrentChanged: visit()
                        Component.onCompleted: visit()

                        Connections {
                            target: frame.vm
                            function onUnlocked(): void {
                                page.visit();
                            }
                        }
                    }
                }
            }
        }
    }
    Shortcut {
        sequence: "Ctrl+L"
        context: Qt.ApplicationShortcut
        onActivated: frame.vm.lock()
    }
}
